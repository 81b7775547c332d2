#pragma once

#include <csignal>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/units.h"
#include "collector/child.h"
#include "collector/witness.h"

namespace opline {

// Passes every signal that is sent to us on to the program, unless that has got it too. Nothing in
// a signal says whether it went to one process or to a group, so a witness stands beside the
// program: what reached the witness has reached the program.
class SignalRelay {
 public:
  // Signals are held from here on. Make it before any thread.
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  ~SignalRelay();

  void RelayTo(pid_t program, const std::vector<std::string>& command);
  // Call it every few milliseconds.
  void Relay();
  // Stops us for as long as the program is stopped by Ctrl-Z, so that the shell sees the job stop.
  void FollowIntoStop();
  bool SawCtrlC();

 private:
  struct Held {
    siginfo_t info;
    Nanos since;
  };

  void TakePending();
  // Empty if the witness does not answer.
  std::optional<std::vector<witness::Sighting>> AskWitness();
  void Deliver(const Held& held, bool has_reached_program) const;

  sigset_t relayed_{};
  sigset_t previous_{};
  pid_t program_ = 0;
  std::optional<Child> witness_;
  UniqueFd line_;
  std::deque<Held> held_;
  bool was_asked_to_stop_ = false;
  bool saw_ctrl_c_ = false;
};

}  // namespace opline
