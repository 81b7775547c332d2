#include "exporters/pprof/pprof.h"

#include <zlib.h>

#include <protozero/pbf_writer.hpp>

#include <map>

#include "base/strings.h"
#include "base/text.h"
#include "profile/snapshot.h"

namespace opline {
namespace {

// The field numbers of pprof's profile.proto.
namespace field {
enum Profile {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTime = 9,
  kDuration = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultType = 14
};
enum Sample { kLocations = 1, kValues = 2, kLabel = 3 };
enum Mapping { kMappingFile = 5, kHasFunctions = 7, kHasFiles = 8, kHasLines = 9 };
enum Location { kLocationMapping = 2, kLine = 4 };
enum Function { kFunctionName = 2, kFunctionFile = 4 };
// A ValueType, a Label and a Line have just two each, and the others begin with their id.
enum Pair { kId = 1, kFirst = 1, kSecond = 2 };
}  // namespace field

Result<std::string> Gzipped(const std::string& bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16, kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return Error{"out of memory"};
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

class PprofWriter {
 public:
  PprofWriter() {
    Text("");
    Pair(profile_, field::kSampleType, Text("calls"), Text("count"));
    for (const auto place : {field::kSampleType, field::kPeriodType})
      Pair(profile_, place, Text("wall"), Text("nanoseconds"));
    profile_.add_int64(field::kPeriod, 1);
    profile_.add_int64(field::kDefaultType, Text("wall"));
    // It says that the names are there, or pprof would look for a binary.
    const std::int64_t name = Text("opline");
    protozero::pbf_writer mapping(profile_, field::kMapping);
    mapping.add_uint64(field::kId, 1);
    mapping.add_int64(field::kMappingFile, name);
    for (const auto flag : {field::kHasFunctions, field::kHasFiles, field::kHasLines})
      mapping.add_bool(flag, true);
  }

  void Add(const Report& report) {
    std::map<std::string_view, const Row*> rows;
    for (const Row& row : report.rows) rows[row.id] = &row;
    for (const Leaf& leaf : report.leaves) {
      if (const auto row = rows.find(leaf.row_id); row != rows.end())
        AddLeaf(report, *row->second, leaf);
    }
    for (const RunId id : report.selection.runs) {
      const Run& run = report.profile.runs[id];
      begin_ = std::min(begin_, run.begin), end_ = std::max(end_, run.begin + run.latency());
    }
    for (const std::string& warning : report.warnings)
      profile_.add_int64(field::kComment, Text(warning));
  }

  std::string Finish(const Profile& profile) && {
    if (begin_ > end_) return std::move(bytes_);
    profile_.add_int64(field::kDuration, (end_ - begin_).count());
    if (const std::optional<Nanos> when = SinceEpoch(profile, begin_))
      profile_.add_int64(field::kTime, when->count());
    return std::move(bytes_);
  }

 private:
  using Labels = std::vector<std::pair<std::int64_t, std::int64_t>>;

  static void Pair(protozero::pbf_writer& parent, int place, std::int64_t first,
                   std::int64_t second) {
    protozero::pbf_writer pair(parent, place);
    pair.add_int64(field::kFirst, first);
    pair.add_int64(field::kSecond, second);
  }

  // These two write to the profile, so no message may be open in it.
  std::int64_t Text(std::string_view text) {
    const auto [entry, is_new] = texts_.try_emplace(Printable(text), std::ssize(texts_));
    if (is_new) profile_.add_string(field::kString, entry->first);
    return entry->second;
  }

  // `source` is "model.py:88", or empty. A function and its one location have the same id.
  std::uint64_t Frame(std::string_view name, std::string_view source = {}) {
    const std::size_t colon = source.rfind(':');
    const auto line = ParseNumber<std::int64_t>(source.substr(colon + 1));
    const std::int64_t title = Text(name.empty() ? "(unnamed)" : name);
    const std::int64_t file = Text(line ? source.substr(0, colon) : source);
    const auto [entry, is_new] =
        frames_.try_emplace({title, file, line.value_or(0)}, frames_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    {
      protozero::pbf_writer function(profile_, field::kFunction);
      function.add_uint64(field::kId, id);
      function.add_int64(field::kFunctionName, title);
      function.add_int64(field::kFunctionFile, file);
    }
    protozero::pbf_writer location(profile_, field::kLocation);
    location.add_uint64(field::kId, id);
    location.add_uint64(field::kLocationMapping, 1);
    Pair(location, field::kLine, static_cast<std::int64_t>(id), line.value_or(0));
    return id;
  }

  void AddLeaf(const Report& report, const Row& row, const Leaf& leaf) {
    const Profile& profile = report.profile;
    std::vector<std::uint64_t> stack = {Frame(report.model.name)};
    const std::string& phase = PhaseOf(profile, report.selection);
    if (!phase.empty()) stack.push_back(Frame(phase));
    // pprof merges frames of one name, so each has its whole path.
    std::string path;
    for (const Leaf::Module& module : leaf.modules) {
      path += (path.empty() ? "" : ".") + module.label;
      stack.push_back(Frame(path));
    }
    const bool is_layer = row.kind == StepKind::kLayer;
    stack.push_back(
        Frame(path.empty() ? leaf.name : path + " " + leaf.name,
              is_layer ? report.model.graph.nodes[row.layers.front()].facts.source : ""));
    Labels labels;
    for (const auto& [key, value] : std::initializer_list<std::pair<const char*, std::string_view>>{
             {"model", report.model.name},
             {"phase", phase},
             {"type", row.type},
             {"backend", row.backend},
             {"time", KindOfTime(row)}}) {
      if (!value.empty()) labels.emplace_back(Text(key), Text(value));
    }
    Nanos own = leaf.total;
    for (const auto& [name, time] : leaf.kernels) {
      stack.push_back(Frame(profile.names[name]));
      AddSample(stack, 0, time, labels);
      stack.pop_back();
      own -= time;
    }
    AddSample(stack, leaf.calls, own, labels);
  }

  // The stack begins with its root.
  void AddSample(const std::vector<std::uint64_t>& stack, std::uint64_t calls, Nanos time,
                 const Labels& labels) {
    protozero::pbf_writer sample(profile_, field::kSample);
    sample.add_packed_uint64(field::kLocations, stack.rbegin(), stack.rend());
    const std::array<std::int64_t, 2> values = {static_cast<std::int64_t>(calls), time.count()};
    sample.add_packed_int64(field::kValues, values.begin(), values.end());
    for (const auto& [key, value] : labels) Pair(sample, field::kLabel, key, value);
  }

  std::string bytes_;
  protozero::pbf_writer profile_{bytes_};
  std::map<std::string, std::int64_t> texts_;
  std::map<std::tuple<std::int64_t, std::int64_t, std::int64_t>, std::uint64_t> frames_;
  Nanos begin_ = Nanos::max();
  Nanos end_ = Nanos::min();
};

}  // namespace

Status WritePprof(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  PprofWriter writer;
  for (const Report& report : reports) writer.Add(report);
  OPLINE_LET(packed, Gzipped(std::move(writer).Finish(reports.front().profile)));
  sink.Write(packed);
  return {};
}

}  // namespace opline
