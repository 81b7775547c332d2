#include "app/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "app/link_models.h"
#include "app/runtimes.h"
#include "base/strings.h"
#include "format/reader.h"
#include "kit/import/chrome/importer.h"
#include "kit/import/log_text.h"
#include "kit/import/unpack.h"
#include "profile/census.h"
#include "replay/recording.h"

namespace opline {
namespace {

constexpr Importer kRecordingImporter{
    .name = "opline",
    .description = "an opline recording",
    .sign = Sign::kMagicBytes,
    .sniff = format::IsRecording,
    .read =
        [](ByteStream& input) {
          return ReadRecording(input, {ServedRuntime().make_packet_reader});
        },
    .read_for_process =
        [](ByteStream& input, std::size_t pid) {
          return ReadRecording(input, {ServedRuntime().make_packet_reader, pid});
        }};

// A profile may come far down in a log, after whole tensors that the program printed.
constexpr std::array<std::size_t, 2> kSniffBytes = {1 << 18, 64 << 20};

constexpr std::string_view kWrappedHint =
    "if a terminal has wrapped its lines, send the program's output to a file instead";

// Of those whose sign is no surer than `surest`. Null if there is none.
const Importer* ImporterOf(std::string_view bytes, Sign surest) {
  std::optional<std::string> plain;
  for (const Importer& importer : Importers()) {
    if (importer.sign < surest) continue;
    if (importer.sign >= Sign::kJsonKeys && !plain) plain = PlainText(bytes);
    if (importer.sniff(plain ? *plain : bytes)) return &importer;
  }
  return nullptr;
}

Error Unrecognised(std::string_view first_bytes, const std::string& name) {
  std::vector<std::string_view> formats;
  std::string how_to_finish;
  const std::string plain = PlainText(first_bytes);
  for (const Importer& importer : Importers()) {
    const std::string_view advice =
        importer.advise_on_neighbour != nullptr ? importer.advise_on_neighbour(plain) : "";
    if (!advice.empty())
      return {fmt::format("'{}' is not a file that opline reads", name), std::string(advice)};
    formats.push_back(importer.description);
    if (!importer.how_to_finish.empty())
      how_to_finish += fmt::format(" ({})", importer.how_to_finish);
  }
  const std::string supported = "opline reads " + Join(formats, "; ");
  if (first_bytes.empty()) {
    return {fmt::format("'{}' is empty", name),
            fmt::format("let the program that writes it finish{}. {}", how_to_finish, supported)};
  }
  const auto is_named_for = [&](const ModelFormat* format) {
    return format->IsNameOfOne(name) ||
           (format->index_file.empty() && format->sniff(first_bytes) == ModelFormat::Match::kSure);
  };
  if (std::any_of(KnownFormats().begin(), KnownFormats().end(), is_named_for))
    return {fmt::format("'{}' is not a profile", name), "to profile a model, use 'opline run'"};
  if (first_bytes.starts_with("\xFF\xFE") || first_bytes.starts_with("\xFE\xFF"))
    return {fmt::format("'{}' is UTF-16 text", name),
            "convert it: iconv -f UTF-16 -t UTF-8 FILE | opline report -"};
  return {fmt::format("'{}' is in no format that opline reads", name), supported};
}

// Decompresses gzip and skips a byte-order mark.
class Unpacked {
 public:
  explicit Unpacked(ByteStream& given) : stream_(&given) {
    if (IsGzip(given.Peek(2))) stream_ = &inflated_.emplace(Gunzip(given, is_cut_off));
    if (stream_->Peek(3).starts_with("\xEF\xBB\xBF")) stream_->Skip(3);
  }
  Unpacked(const Unpacked&) = delete;
  ByteStream& stream() const { return *stream_; }

  bool is_cut_off = false;

 private:
  std::optional<ByteStream> inflated_;
  ByteStream* stream_;
};

Result<Profile> Import(const Importer& importer, ByteStream& input, const std::string& layer_info,
                       std::optional<std::size_t> process) {
  if (layer_info.empty()) {
    return process && importer.read_for_process != nullptr
               ? importer.read_for_process(input, *process)
               : importer.read(input);
  }
  if (importer.read_with_layer_info == nullptr)
    return Error{fmt::format("it is {}, which has no --layer-info", importer.description),
                 "leave that out"};
  OPLINE_LET(file, ByteStream::Open(layer_info));
  const Unpacked unpacked(file);
  return importer.read_with_layer_info(input, &unpacked.stream());
}

std::string NameOfModelIn(const std::string& file) {
  const std::filesystem::path path(file);
  return path.extension() == ".gz" ? path.stem() : path.filename();
}

// Two sessions or processes may load one file, and --select-model goes by name.
void TellModelsApart(Profile& profile) {
  IdVector<ModelId, std::optional<Nanos>> first_run(profile.models.size());
  for (const Run& run : profile.runs) {
    if (run.mark != Run::Mark::kSetup)
      first_run[run.model] = std::min(run.begin, first_run[run.model].value_or(run.begin));
  }
  std::set<std::pair<Nanos, ModelId>> in_order;
  for (const ModelId id : first_run.ids()) {
    if (profile.models[id].averages) first_run[id] = Nanos(0);
    if (first_run[id]) in_order.emplace(*first_run[id], id);
  }
  std::map<std::string, int> uses;
  for (const auto& [time, id] : in_order) {
    std::string& name = profile.models[id].name;
    if (const int use = ++uses[name]; use > 1) name += fmt::format(" #{}", use);
  }
}

void HideArguments(Properties& properties) {
  const auto command = properties.find("command");
  if (command == properties.end() || properties.contains("command_kept")) return;
  // The first word is plain, or in single quotes.
  std::string_view program = command->second;
  const bool is_quoted = RemovePrefix(program, "'");
  program = program.substr(0, program.find(is_quoted ? '\'' : ' '));
  command->second = ShellWord(std::filesystem::path(program).filename().string());
}

}  // namespace

std::span<const Importer> Importers() {
  static const std::vector<Importer> kImporters = [] {
    std::vector<Importer> all = {kRecordingImporter, kChromeTraceImporter};
    for (const RuntimeInfo* runtime : Runtimes())
      all.insert(all.end(), runtime->importers.begin(), runtime->importers.end());
    std::sort(all.begin(), all.end(), [](const Importer& a, const Importer& b) {
      return std::pair(a.sign, a.name) < std::pair(b.sign, b.name);
    });
    return all;
  }();
  return kImporters;
}

std::function<Status(Profile&)> LinkerOfLiveRuns(const ModelFiles& files) {
  return [files](Profile& profile) { return LinkModels(profile, files, {.warmup = 0}); };
}

Result<Profile> LoadProfile(ByteStream& given, const std::string& name, const ModelFiles& files,
                            const LoadOptions& options) {
  const auto cannot_read = [&](const Error& error) {
    return Error{fmt::format("cannot read '{}': {}", name, error.what), error.hint};
  };
  Unpacked unpacked(given);
  ByteStream& input = unpacked.stream();
  std::string_view first_bytes;
  const Importer* importer = nullptr;
  for (const std::size_t size : kSniffBytes) {
    if (importer != nullptr) break;
    first_bytes = input.Peek(size).substr(0, size);
    if (!input.status()) return cannot_read(input.status().error());
    // It mostly comes last, and searching all of a long log for each format takes a while.
    if (first_bytes.size() > kSniffBytes.front())
      importer =
          ImporterOf(first_bytes.substr(first_bytes.size() - kSniffBytes.front()), Sign::kText);
    if (importer == nullptr) importer = ImporterOf(first_bytes, Sign::kMagicBytes);
  }
  if (importer == nullptr) return Unrecognised(first_bytes, name);

  const bool looks_wrapped = importer->sign >= Sign::kJsonKeys &&
                             LooksWrapped(PlainText(first_bytes.substr(0, kSniffBytes.front())));
  Result<Profile> profile = Import(*importer, input, files.layer_info, options.process);
  if (!profile && looks_wrapped) {
    return cannot_read(
        {profile.error().what, std::string(kWrappedHint) + "; otherwise " + profile.error().hint});
  }
  if (!profile) return cannot_read(profile.error());
  // A checksum comes only at the very end.
  while (&input != &given && !input.Peek(1).empty()) input.Skip(input.Peek(1).size());
  if (!input.status()) return cannot_read(input.status().error());
  if (!CanSumItsTimes(*profile))
    return cannot_read(
        {"its times add up to over a century", "check their unit, or make it again"});
  if (unpacked.is_cut_off && profile->complete) profile->NoteLoss("its gzip data is cut off");
  if (looks_wrapped && !profile->complete) profile->warnings.emplace_back(kWrappedHint);
  if (profile->format.empty()) profile->format = importer->name;
  for (Model& model : profile->models) {
    if (model.name.empty()) model.name = NameOfModelIn(name);
  }
  if (!options.keeps_command) HideArguments(profile->properties);
  TellModelsApart(*profile);
  OPLINE_TRY(LinkModels(*profile, files, options));
  return profile;
}

}  // namespace opline
