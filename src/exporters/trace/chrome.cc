#include <fmt/core.h>

#include "exporters/json/json_writer.h"
#include "exporters/trace/formats.h"
#include "exporters/trace/trace.h"

namespace opline {
namespace {

// Each track is a thread of one process, as the format has no other kind that nests.
class ChromeFormat final : public TraceFormat {
 public:
  explicit ChromeFormat(CompactJsonWriter& json) : json_(json) {}

  void WriteTitle(const std::string& title) override { Metadata("process_name", 0, "name", title); }

  void WriteTrack(std::size_t track, std::int32_t rank, const std::string& name,
                  const Series* series) override {
    if (series != nullptr) return;
    Metadata("thread_name", track, "name", name);
    Metadata("thread_sort_index", track, "sort_index", rank);
  }

  void WriteSlices(std::size_t track, std::span<const Slice> slices, Nanos origin,
                   TraceLabels& labels) override {
    for (const Slice& slice : slices) {
      const TraceLabels::Label& label = labels.Of(slice);
      Event("X", label.name, track, [&] {
        json_.Field("cat", label.category);
        Micros("ts", slice.begin - origin);
        Micros("dur", slice.duration);
        json_.Key("args").Members(label.arguments, [&](const TraceLabels::Value& value) {
          std::visit([&](const auto& held) { json_.Value(held); }, value);
        });
      });
      WriteFlows(track, slice, origin);
    }
  }

  void WritePoint(std::size_t /*track*/, const Series& series, const Point& point) override {
    Event("C", series.name, 0, [&] {
      Micros("ts", point.time);
      json_.Key("args").Object(
          [&] { json_.Field(series.unit.empty() ? "value" : series.unit, point.value); });
    });
  }

 private:
  void Event(const char* phase, std::string_view name, std::size_t track, const auto& more) {
    json_.Object([&] {
      json_.Field("ph", phase);
      json_.Field("name", name);
      json_.Field("pid", 1);
      json_.Field("tid", track + 1);
      more();
    });
  }

  void Micros(std::string_view key, Nanos time) {
    json_.Key(key).Number(fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000));
  }

  void Metadata(const char* name, std::size_t track, const char* key, const auto& value) {
    Event("M", name, track, [&] { json_.Key("args").Object([&] { json_.Field(key, value); }); });
  }

  // Each end binds to the slice around its time. At the very beginning that could be a neighbour.
  void WriteFlows(std::size_t track, const Slice& slice, Nanos origin) {
    for (std::uint32_t i = 0; i < slice.flows; ++i) {
      Event(slice.kind == Slice::Kind::kKernel ? "f" : "s", "launch", track, [&] {
        json_.Field("cat", "launch");
        json_.Field("id", slice.first_flow + i);
        json_.Field("bp", "e");
        Micros("ts", slice.begin - origin + std::min(slice.duration / 2, Nanos(1)));
      });
    }
  }

  CompactJsonWriter& json_;
};

}  // namespace

Status WriteChromeTrace(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  CompactJsonWriter json(sink);
  Status status;
  json.Object([&] {
    json.Field("displayTimeUnit", "ns");
    json.Key("traceEvents").Array([&] {
      ChromeFormat format(json);
      status = WriteTrace(reports, format, sink);
    });
  });
  if (status) json.Finish();
  return status;
}

}  // namespace opline
