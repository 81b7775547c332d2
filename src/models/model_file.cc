#include "models/model_file.h"

#include <filesystem>

#include "base/files.h"
#include "base/strings.h"

namespace opline {
namespace {

// Opening a pipe could block, and looking into it would use it up.
Result<Mapping> MapIfRegular(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? MapFile(path) : Error{};
}

Error CannotRead(const std::string& path, const Error& error) {
  return {"cannot read '" + path + "': " + error.what, error.hint};
}

std::string IndexOf(const std::string& path, const ModelFormat& format) {
  return format.index_file.empty() ? path
                                   : std::string(std::filesystem::path(path) / format.index_file);
}

// The model itself, unless that is a folder.
Result<std::string> FileWithLayers(const std::string& path, const ModelFormat& format) {
  if (format.file_with_layers == nullptr) return path;
  OPLINE_LET(index, MapFile(IndexOf(path, format)));
  const Result<std::string> inner = format.file_with_layers(index.bytes());
  if (!inner) return CannotRead(path, inner.error());
  return std::string(std::filesystem::path(path) / *inner);
}

std::map<std::string, std::uint64_t> WeightFilesOf(const std::string& path,
                                                   const ModelFormat& format,
                                                   std::string_view bytes) {
  std::map<std::string, std::uint64_t> files;
  for (const auto& [location, size] : format.weight_files(bytes)) {
    std::string_view rest = location;
    const bool has_stem = RemovePrefix(rest, ModelFormat::kOwnStem);
    files[(has_stem ? std::filesystem::path(path).stem().string() : "").append(rest)] = size;
  }
  return files;
}

Error WhyNoModel(std::string_view bytes, ModelFormats formats) {
  if (bytes.empty()) return {"it is empty", "export or download the model again"};
  if (bytes.starts_with("version https://git-lfs"))
    return {"it is a Git LFS pointer, not the model itself", "fetch it with 'git lfs pull'"};
  std::vector<std::string_view> titles;
  for (const ModelFormat* format : formats) titles.push_back(format->title);
  return {"it is in no model format that opline knows (" + Join(titles, ", ") + ")",
          "convert it to one of those, or profile a program that runs it with 'opline record'; a "
          "profile or a log is for 'opline report'"};
}

}  // namespace

const ModelFormat* FormatOfModel(const std::string& path, ModelFormats formats) {
  const ModelFormat* best = nullptr;
  std::pair<ModelFormat::Match, bool> best_evidence{ModelFormat::Match::kNo, false};
  for (const ModelFormat* format : formats) {
    const Result<Mapping> file = MapIfRegular(IndexOf(path, *format));
    const std::pair evidence{file ? format->sniff(file->bytes()) : ModelFormat::Match::kNo,
                             format->IsNameOfOne(path)};
    if (evidence <= best_evidence) continue;
    best = format;
    best_evidence = evidence;
  }
  return best;
}

std::vector<std::string> FilesOfModel(const std::string& path, ModelFormats formats) {
  std::vector<std::string> files = {path};
  const Result<Mapping> file = MapIfRegular(path);
  for (const ModelFormat* format : formats) {
    if (!format->index_file.empty()) {
      const Result<std::string> inner = FileWithLayers(path, *format);
      if (!inner) continue;
      files.insert(files.end(), {IndexOf(path, *format), *inner});
      if (format->format_inside != nullptr)
        std::ranges::copy(FilesOfModel(*inner, {&format->format_inside, 1}), back_inserter(files));
    }
    if (!file || format->weight_files == nullptr) continue;
    for (const auto& [location, size] : WeightFilesOf(path, *format, file->bytes()))
      files.push_back(std::filesystem::path(path).parent_path() / location);
  }
  return files;
}

Result<ModelFile> ModelFile::Identify(const std::string& path, ModelFormats formats) {
  if (const ModelFormat* known = FormatOfModel(path, formats)) {
    if (known->format_inside == nullptr) return ModelFile{path, known};
    OPLINE_LET(inner, FileWithLayers(path, *known));
    return ModelFile{inner, known->format_inside};
  }
  OPLINE_LET(file, MapFile(path));
  return CannotRead(path, WhyNoModel(file.bytes(), formats));
}

Result<Graph> ModelFile::ReadLayers() const {
  OPLINE_LET(inner, FileWithLayers(path, *format));
  OPLINE_LET(file, MapFile(inner));
  if (format->read_layers == nullptr) {
    return Error{"'" + path + "' is a " + std::string(format->title) +
                     " file, which has weights but no layers",
                 "leave it out: a recording of its runtime holds the layers"};
  }
  Result<Graph> graph = format->read_layers(file.bytes());
  if (graph) return graph;
  return CannotRead(inner, graph.error());
}

std::vector<Signature> ModelFile::Signatures() const {
  const Result<Mapping> file = format->signatures != nullptr ? MapFile(path) : Error{};
  return file ? format->signatures(file->bytes()) : std::vector<Signature>();
}

std::map<std::string, Container> ModelFile::ContainerInputs() const {
  const Result<Mapping> file = format->container_inputs != nullptr ? MapFile(path) : Error{};
  return file ? format->container_inputs(file->bytes()) : std::map<std::string, Container>();
}

Result<std::map<std::string, std::uint64_t>> ModelFile::WeightFiles() const {
  if (format->weight_files == nullptr) return std::map<std::string, std::uint64_t>();
  OPLINE_LET(file, MapFile(path));
  return WeightFilesOf(path, *format, file.bytes());
}

}  // namespace opline
