#include "replay/converted.h"

#include "profile/stored.h"

namespace opline::replay {
namespace {

// Its pieces mean nothing alone, but the file that it was made from is still there.
Error Damaged() {
  return {"it is a converted profile, and is cut off or damaged", "copy or export it again"};
}

class ConvertedSource final : public EventSource {
 public:
  ConvertedSource(Rereadable file, SpillList<format::ChunkLocation> windows)
      : file_(std::move(file)), windows_(std::move(windows)) {}

  Status Replay(const Profile& profile, const OnWindow& on_window) const override {
    format::ChunkRereader chunks(file_);
    std::string payload;
    Window window;
    for (const format::ChunkLocation& location : windows_) {
      OPLINE_TRY(chunks.Read(location, payload));
      if (!DecodeWindow(payload, profile, nullptr, window)) return Damaged();
      OPLINE_TRY(on_window(window));
    }
    return {};
  }

 private:
  Rereadable file_;
  SpillList<format::ChunkLocation> windows_;
};

void Hold(Window& window, HeldEvents& held) {
  const auto append = [](auto& from, auto& to) {
    for (auto& item : from) to.push_back(std::move(item));
  };
  append(window.executions, held.executions);
  append(window.kernels, held.kernels);
  append(window.jobs, held.jobs);
  append(window.scope_spans, held.scope_spans);
  append(window.counter_values, held.counter_values);
  append(window.memory, held.memory);
}

}  // namespace

Result<Profile> ReadConverted(Rereadable file, const ChunkIndex& index) {
  if (index.damage.cut_off || index.damage.lost_chunks > 0) return Damaged();
  format::ChunkRereader chunks(file);
  std::string message, payload;
  for (const format::ChunkLocation& piece : index.converted_pieces) {
    OPLINE_TRY(chunks.Read(piece, payload));
    if ((message += payload).size() > INT32_MAX) return Damaged();
  }
  std::optional<Profile> profile = DecodeCatalog(message);
  Window window;
  // The catalog's message may be a window too.
  if (!profile || !DecodeWindow(message, *profile, &*profile, window)) return Damaged();
  Hold(window, profile->held);
  SpillList<format::ChunkLocation> in_order;
  for (const format::ChunkLocation& location : index.converted_windows) {
    OPLINE_TRY(chunks.Read(location, payload));
    if (!DecodeWindow(payload, *profile, &*profile, window)) return Damaged();
    if (!window.follows_time) {
      Hold(window, profile->held);
      continue;
    }
    profile->source_census.Add(window);
    in_order.push_back(location);
  }
  if (!in_order.empty())
    profile->source = std::make_shared<ConvertedSource>(std::move(file), std::move(in_order));
  return std::move(*profile);
}

}  // namespace opline::replay
