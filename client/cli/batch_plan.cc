#include "client/cli/batch_plan.h"

#include <absl/strings/strip.h>

#include <algorithm>
#include <filesystem>

#include "client/cli/files.h"
#include "engine/io/formats.h"

namespace gibbs::cli {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<BatchItem>> Divide(const JobCommand& command,
                                              const std::vector<std::string>& files) {
  using enum Batching;
  const Batching batching = command.batching;
  GIBBS_REQUIRE(batching != kPairs || files.size() % 2 == 0, command.name,
                " takes its inputs in pairs, but there are ", files.size());
  std::vector<BatchItem> items;
  for (size_t at = 0; at < files.size(); ++at) {
    const std::string& file = files[at];
    if (batching == kEach) items.push_back({file, {file}});
    if (batching == kTogether && at == 0) items.push_back({file, files});
    if (batching == kAgainstFirst && at > 0) items.push_back({file, {files[0], file}});
    if ((batching == kConsecutive && at + 1 < files.size()) || (batching == kPairs && at % 2 == 0))
      items.push_back({file, {file, files[at + 1]}});
  }
  GIBBS_REQUIRE(!items.empty(),
                "an output names a folder, but there are too few inputs for a batch");
  return items;
}

fs::path Whole(const std::string& path) { return fs::absolute(path).lexically_normal(); }

fs::path CommonFolder(const std::vector<BatchItem>& items) {
  fs::path common = Whole(items[0].name).parent_path();
  for (const BatchItem& item : items) {
    while (*Whole(item.name).lexically_relative(common).begin() == "..")
      common = common.parent_path();
  }
  return common;
}

// The input's own where that loses nothing and holds any output, and else PNG.
std::string ExtensionFor(v1::OutputKind kind, const std::string& input,
                         const Invocation& invocation) {
  if (kind == v1::OUTPUT_KIND_UNSPECIFIED) {
    if (!invocation.batch.format.empty())
      return absl::StrCat(".", absl::StripPrefix(invocation.batch.format, "."));
    if (invocation.command->extension != nullptr) return invocation.command->extension;
  }
  if (kind == v1::OUTPUT_KIND_CLOUD || kind == v1::OUTPUT_KIND_MESH) return ".ply";
  if (kind == v1::OUTPUT_KIND_FLOW) return ".flo";
  if (kind == v1::OUTPUT_KIND_DEPTH) return ".pfm";
  if (kind == v1::OUTPUT_KIND_GAIN || kind == v1::OUTPUT_KIND_MARGINALS ||
      kind == v1::OUTPUT_KIND_COMPLEX || kind == v1::OUTPUT_KIND_SAVE_MAPS)
    return ".npy";
  const std::string own = io::ExtensionOf(input);
  constexpr std::array kKept = {".tif", ".tiff", ".npy", ".pfm", ".nii", ".nii.gz"};
  return std::ranges::count(kKept, own) > 0 ? own : ".png";
}

}  // namespace

absl::StatusOr<std::vector<BatchItem>> PlanBatch(const Invocation& invocation) {
  std::vector<std::string> files = invocation.inputs;
  GIBBS_ASSIGN_OR_RETURN(std::vector<BatchItem> items, Divide(*invocation.command, files));
  for (const std::string& folder : invocation.task.to.Paths()) {
    GIBBS_REQUIRE(NamesFolder(folder), "in a batch every output is a folder; end ", folder,
                  " in / to make one");
  }
  const fs::path common = CommonFolder(items);
  std::vector<std::string> destinations;
  for (BatchItem& item : items) {
    std::string stem = Whole(item.name).lexically_relative(common);
    stem.resize(stem.size() - io::ExtensionOf(stem).size());
    const auto place = [&](std::string& folder, const std::string& extension) {
      if (folder.empty()) return;
      folder = (fs::path(folder) / stem).concat(extension);
      destinations.push_back(folder);
    };
    item.to = invocation.task.to;
    for (auto& [kind, path] : item.to.outputs) {
      place(path, ExtensionFor(kind, item.name, invocation));
      GIBBS_RETURN_IF_ERROR(io::FormatOf(path).status());
    }
    place(item.to.trace, ".csv");
    place(item.to.model, ".json");
    place(item.to.report, ".html");
  }
  for (const std::string& path : destinations) {
    std::error_code error;
    fs::create_directories(fs::path(path).parent_path(), error);
    if (error) return FileError("make the folder of", path, error.value());
  }
  std::ranges::copy(invocation.task.SourcePaths(), std::back_inserter(files));
  GIBBS_RETURN_IF_ERROR(CheckDestinations(destinations, files));
  return items;
}

}  // namespace gibbs::cli
