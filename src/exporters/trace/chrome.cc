#include <fmt/core.h>

#include "exporters/json/json_writer.h"
#include "exporters/trace/formats.h"
#include "exporters/trace/trace.h"

namespace opline {
namespace {

// Each track is a thread of one process, as the format has no other kind that nests.
class ChromeWriter {
 public:
  explicit ChromeWriter(const Trace& trace) : trace_(trace), tracks_(trace.timeline().tracks) {}

  std::string Write() && {
    json_.Object([&] {
      json_.Field("displayTimeUnit", "ns");
      json_.Key("traceEvents").Array([&] {
        Metadata("process_name", 0, "name", trace_.title());
        for (std::size_t track = 0; track < tracks_.size(); ++track) WriteTrack(track);
        WriteFlows();
        for (const Series& series : trace_.series()) WriteSeries(series);
      });
    });
    return json_.Finish();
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

  void Micros(std::string_view key, std::int64_t nanoseconds) {
    json_.Key(key).Number(fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000));
  }

  void Metadata(const char* name, std::size_t track, const char* key, const auto& value) {
    Event("M", name, track, [&] { json_.Key("args").Object([&] { json_.Field(key, value); }); });
  }

  void WriteTrack(std::size_t track) {
    Metadata("thread_name", track, "name", tracks_[track].name);
    Metadata("thread_sort_index", track, "sort_index", track);
    for (const Slice& slice : tracks_[track].slices) {
      const Trace::Label label = trace_.LabelOf(slice);
      Event("X", label.name, track, [&] {
        json_.Field("cat", label.category);
        Micros("ts", trace_.Time(slice.begin));
        Micros("dur", slice.duration.count());
        json_.Key("args").Members(label.arguments, [&](const Trace::Value& value) {
          std::visit([&](const auto& held) { json_.Value(held); }, value);
        });
      });
    }
  }

  // Each end binds to the slice around its time. At the very beginning that could be a neighbour.
  void WriteFlows() {
    std::size_t id = 0;
    const auto end = [&](const char* phase, SliceAt at) {
      const Slice& slice = tracks_[at.track].slices[at.slice];
      Event(phase, "launch", at.track, [&] {
        json_.Field("cat", "launch");
        json_.Field("id", id);
        json_.Field("bp", "e");
        Micros("ts", trace_.Time(slice.begin + std::min(slice.duration / 2, Nanos(1))));
      });
    };
    for (const Flow& flow : trace_.timeline().flows) {
      ++id;
      end("s", flow.from);
      end("f", flow.to);
    }
  }

  void WriteSeries(const Series& series) {
    for (const Point& point : series.points) {
      Event("C", series.name, 0, [&] {
        Micros("ts", trace_.Time(point.time));
        json_.Key("args").Object(
            [&] { json_.Field(series.unit.empty() ? "value" : series.unit, point.value); });
      });
    }
  }

  const Trace& trace_;
  const std::vector<Track>& tracks_;
  CompactJsonWriter json_;
};

}  // namespace

std::string WriteChromeTrace(std::span<const Report> reports, const Screen& /*screen*/) {
  return ChromeWriter(Trace(reports)).Write();
}

}  // namespace opline
