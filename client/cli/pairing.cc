#include "client/cli/pairing.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <filesystem>
#include <map>

#include "client/cli/files.h"
#include "engine/io/formats.h"

namespace gibbs::cli {
namespace {

std::string StemOf(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  return name.substr(0, name.size() - io::ExtensionOf(name).size());
}

// A folder of one scene, whose two files are named for their views, as ours or Middlebury's are.
bool IsOnePair(const std::vector<std::string>& files) {
  const auto named = [&](const char* first, const char* second) {
    return absl::StrContains(absl::AsciiStrToLower(StemOf(files[0])), first) &&
           absl::StrContains(absl::AsciiStrToLower(StemOf(files[1])), second);
  };
  return files.size() == 2 &&
         (named("left", "right") || (StemOf(files[0]) == "im0" && StemOf(files[1]) == "im1"));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListPairs(const std::vector<std::string>& inputs) {
  if (inputs.size() != 2 || !NamesFolder(inputs[0]) || !NamesFolder(inputs[1]))
    return ListFiles(inputs);
  GIBBS_ASSIGN_OR_RETURN(const std::vector<std::string> lefts, ListFiles({inputs[0]}));
  GIBBS_ASSIGN_OR_RETURN(const std::vector<std::string> rights, ListFiles({inputs[1]}));
  if (IsOnePair(lefts) && IsOnePair(rights)) return ListFiles(inputs);
  std::map<std::string, std::string> by_stem;
  for (const std::string& right : rights) by_stem[StemOf(right)] = right;
  const auto has_partner = [&](const std::string& left) { return by_stem.contains(StemOf(left)); };
  const bool by_name = std::ranges::any_of(lefts, has_partner);
  // Where only some names match, order would pair the wrong frames.
  const auto lone = std::ranges::find_if_not(lefts, has_partner);
  GIBBS_REQUIRE(!by_name || lone == lefts.end(), *lone, " has no right view of its name in ",
                inputs[1]);
  GIBBS_REQUIRE(lefts.size() == rights.size(), inputs[0], " has ", lefts.size(),
                " left views, but ", inputs[1], " has ", rights.size(), " right ones");
  std::vector<std::string> files;
  for (size_t pair = 0; pair < lefts.size(); ++pair) {
    files.push_back(lefts[pair]);
    files.push_back(by_name ? by_stem[StemOf(lefts[pair])] : rights[pair]);
  }
  return files;
}

}  // namespace gibbs::cli
