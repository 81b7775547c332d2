#include "live/snapshot.h"

#include <fmt/core.h>

#include "profile/snapshot.h"

namespace opline::live {

Status WriteSnapshot(const format::History& history, std::optional<Nanos> slow_run,
                     OutputFile& file) {
  // The time of day may have been set since the recording began.
  const Nanos offset = EpochOffset();
  format::Descriptions more{
      .properties = {{0, kSnapshotAtKey, UtcText(history.flushed_at() + offset)},
                     {0, kEpochOffsetKey, std::to_string(offset.count())}},
      .kept_until_ns = history.flushed_at().count()};
  if (slow_run) more.properties.push_back({0, kSlowRunKey, std::to_string(slow_run->count())});
  format::Writer writer(file.fd());
  history.Write(writer, std::move(more));
  if (!writer.status())
    return Error{fmt::format("cannot write the snapshot '{}': {}", file.name(),
                             writer.status().error().what),
                 "make room, or choose another disk"};
  OPLINE_TRY(file.Keep());
  return file.Finish();
}

}  // namespace opline::live
