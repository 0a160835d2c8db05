#include <gmock/gmock.h>

#include <cstring>

#include "engine/io/formats.h"
#include "engine/io/formats/npy.h"
#include "engine/io/formats/png.h"
#include "tests/support/scenes.h"

namespace gibbs::io {
namespace {

using testing::HasSubstr;

TEST(TextMatrix, ReadsWhatPeopleTypeAndSave) {
  const std::vector<double> expected = {0, 1.5, -2, kForbidden};
  for (const std::string_view text :
       {"0 1.5\n-2 inf", "\ufeff0,1.5\r\n-2,Inf\r\n\r\n", "0\t1.5\r-2\tINF\r", "0;1,5\n-2;inf;\n",
        "0\t1,5\n-2\tinf", "# costs\n\n  0,  1.5  # first\n-2.0e0, +inf", "[[0, 1.5],\n [-2, inf]]",
        "Costs\na,b\n0,1.5\n-2,inf", "Matrix 2 x 2\n0 1.5\n-2 inf", "sep=|\r\n0|1,5\r\n-2|inf",
        "[0 1.5;\n-2 Inf]", "\"0\",\"1.5\"\n\"\u22122\",\"\u221e\""}) {
    const absl::StatusOr<Array> array = DecodeFile(text, {Content::kMatrix});
    ASSERT_TRUE(array.ok()) << text << array.status();
    EXPECT_EQ(array->info.shape, Shape({2, 2}));
    std::vector<double> values(4);
    std::memcpy(values.data(), array->origin, sizeof(double) * values.size());
    EXPECT_EQ(values, expected) << text;
  }
}

TEST(TextMatrix, NamesTheLineAtFault) {
  const auto error = [](std::string_view text) {
    return DecodeFile(text, {Content::kMatrix}).status().ToString();
  };
  EXPECT_THAT(error("1 2\n\n3"), HasSubstr("line 3 has 1 numbers"));
  EXPECT_THAT(error("l,2\n1,2"), HasSubstr("line 1: \"l\" is not a number"));
  EXPECT_THAT(error("1,2\n#N/A,2"), HasSubstr("line 2: \"#N/A\" is not a number"));
  EXPECT_THAT(error("1,,2"), HasSubstr("line 1: \"\" is not a number"));
  EXPECT_THAT(error("0,5 1,5"), HasSubstr("use a decimal point"));
  EXPECT_THAT(error("0\t1,000"), HasSubstr("decimals or thousands"));
  EXPECT_THAT(error({"\xff\xfe"
                     "1\0",
                     4}),
              HasSubstr("save it as UTF-8"));
}

TEST(Png, DoesNotDependOnWhatTheHeapHeld) {
  const ArrayInfo info{.shape = {200, 500}, .axes = "YX"};
  std::string samples(static_cast<size_t>(info.Bytes()), 0);
  Dice dice(1);
  for (char& sample : samples) sample = static_cast<char>(dice.Between(0, 2));
  const std::string first = WritePng({info, samples});
  for (const uint16_t litter : {1, 7}) {
    std::vector blocks(100, std::vector<uint16_t>(20'000, litter));
    blocks.erase(blocks.begin(), blocks.end() - 1);  // The last keeps them from the kernel.
    EXPECT_TRUE(WritePng({info, samples}) == first);
  }
}

// Decoding must either fail cleanly or give what the header promised.
TEST(Codecs, SurviveDamagedFiles) {
  const ArrayInfo info{.type = SampleType::kUint16, .shape = {9, 7, 3}, .axes = "YXC"};
  const std::string samples(static_cast<size_t>(info.Bytes()), 'x');
  Dice dice(1);
  for (const std::string& whole : {WritePng({info, samples}), WriteNpy({info, samples})}) {
    EXPECT_EQ(DecodeFile(whole, {Content::kPicture}).value().info.shape, info.shape);
    for (size_t size = 0; size + 20 < whole.size(); ++size) {
      EXPECT_TRUE(
          absl::IsInvalidArgument(DecodeFile(whole.substr(0, size), {Content::kPicture}).status()))
          << size;
    }
    for (int trial = 0; trial < 3000; ++trial) {
      std::string file = whole;
      file[dice.Between(0, std::min(127, static_cast<int>(file.size()) - 1))] =
          static_cast<char>(dice.Between(0, 255));
      const absl::StatusOr<Array> array = DecodeFile(file, {Content::kPicture});
      EXPECT_TRUE(array.ok()
                      ? array->info.shape == ProbeFile(file, {Content::kPicture}).value().info.shape
                      : absl::IsInvalidArgument(array.status()));
    }
  }
}

}  // namespace
}  // namespace gibbs::io
