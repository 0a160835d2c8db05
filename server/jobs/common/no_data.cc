#include "server/jobs/common/no_data.h"

#include "engine/core/arithmetic.h"
#include "engine/core/holes.h"

namespace gibbs::jobs {
namespace {

template <class Visit>
void ForEachHole(const Planes<uint8_t>& holes, Visit visit) {
  ForEachRow(holes.extent(), holes.channels(), [&](int row) {
    for (int channel = 0; channel < holes.channels(); ++channel) {
      for (int x = 0; x < holes.width(); ++x) {
        if (holes.Row(row, channel)[x] != 0) visit(row, channel, x);
      }
    }
  });
}

}  // namespace

NoData::NoData(const Input::Picture& picture) {
  const io::Meaning& meaning = picture.metadata.meaning;
  if (!meaning.no_data) return;
  value_ = static_cast<float>(*meaning.no_data);
  const Image& pixels = picture.pixels;
  Planes<uint8_t> holes(pixels.extent(), pixels.channels());
  const auto count =
      SumOverRows(pixels.extent(), pixels.channels(), int64_t{0}, [&](int row, int64_t& sum) {
        for (int channel = 0; channel < pixels.channels(); ++channel) {
          for (int x = 0; x < pixels.width(); ++x)
            sum += holes.Row(row, channel)[x] =
                meaning.IsNoData(pixels.Row(row, channel)[x]) ? 1 : 0;
        }
      });
  if (count > 0) holes_ = std::move(holes);
}

void NoData::Forget(const Labeling& wanted) {
  if (empty() || wanted.empty()) return;
  ForEachHole(holes_, [&](int row, int channel, int x) {
    if (wanted.Row(row)[x] != 0) holes_.Row(row, channel)[x] = 0;
  });
}

void NoData::Mark(Labeling& mask) const {
  if (empty()) return;
  if (mask.empty()) mask = Labeling(holes_.extent(), 1);
  ForEachHole(holes_, [&](int row, int /*channel*/, int x) { mask.Row(row)[x] = 1; });
}

Image NoData::Fill(Image& pixels) const {
  if (empty()) return {};
  Image known(holes_.extent(), 1);
  Transform(known, [](float /*zero*/) { return 1.0F; });
  ForEachHole(holes_, [&](int row, int /*channel*/, int x) { known.Row(row)[x] = 0; });
  FillHoles(known, pixels);
  return known;
}

void NoData::PutBack(Image& restored) const {
  if (empty()) return;
  ForEachHole(holes_, [&](int row, int channel, int x) { restored.Row(row, channel)[x] = value_; });
}

}  // namespace gibbs::jobs
