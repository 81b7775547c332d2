#pragma once

#include <opline/opline.h>

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <vector>

#include "base/pairing.h"
#include "recorder/background.h"
#include "recorder/ring.h"

namespace opline::recorder {

// Reads the rings with cursors of its own, pairs begins with ends, and calls the subscribers.
class Listeners {
 public:
  opline_id Subscribe(std::uint32_t kinds, std::unordered_set<opline_id> ids,
                      opline_listener listener, void* user);
  void Unsubscribe(opline_id id);
  void Deliver();
  // Delivers what is due and drops every subscriber, before the program's statics are destroyed.
  void Close();

  // Held during every call of a listener.
  std::recursive_mutex& mutex() { return mutex_; }

 private:
  struct Subscriber {
    opline_id id;
    std::uint32_t kinds;  // 0 once it has unsubscribed.
    std::unordered_set<opline_id> ids;
    opline_listener listener;
    void* user;
  };
  struct Open {
    std::uint32_t kind;
    opline_id id;
    std::int64_t begin_ns;
  };
  struct Stream {
    RingCursor cursor;
    std::uint32_t thread = 0;
    format::Arguments arguments{};
    OpenFrames<Open> runs_and_steps{};
    OpenFrames<Open> scopes{};
    OpenFrames<Open> kernels{};
    Open job{};  // The last one.
  };
  struct KeyEvent {
    format::Event event;
    std::uint64_t key;
    std::uint32_t thread;
    bool waited;
  };

  void Handle(Stream& stream, const format::Event& event);
  void EmitEnded(const Open& open, std::uint32_t thread, std::int64_t end_ns);
  void PairKeys();
  void Emit(opline_event event);
  void StopIfUnused();

  std::recursive_mutex mutex_;
  bool delivering_ = false;
  std::list<Subscriber> subscribers_;
  std::list<Stream> streams_;
  std::vector<KeyEvent> key_events_;
  // Begins that never end must not use up the host's memory.
  OpenKeys<Open> open_spans_{1 << 16};
  OpenKeys<Open> open_runs_{1 << 16};
  std::optional<TickConverter> converter_;
  std::vector<format::Event> events_;
  std::unique_ptr<BackgroundThread> thread_;
};

}  // namespace opline::recorder
