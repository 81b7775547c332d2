#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>

#include "kit/hook/load_timer.h"
#include "runtimes/litert/hook/interpreter.h"
#include "runtimes/litert/hook/signature.h"

namespace opline::litert {

// The library does not know its version, but its wheel does. Empty outside one.
std::string VersionOfWheel(const std::string& library);

// One interpreter or compiled model of the program's.
class Session {
 public:
  explicit Session(Source source);
  Session(const Session&) = delete;

  Interpreter& interpreter() { return interpreter_; }
  const Interpreter& interpreter() const { return interpreter_; }
  // That of the signature that was last new.
  opline_id last_model() const { return last_model_; }

  hook::LoadTimer load;  // It goes to the first signature that runs.

 private:
  friend class Run;

  Signature& SignatureOf(std::optional<std::uint32_t> subgraph);

  Source source_;
  Interpreter interpreter_;
  std::map<std::optional<std::uint32_t>, Signature> signatures_;
  std::map<std::uint64_t, Signature*> by_call_;
  opline_id last_model_ = 0;
  std::atomic_flag is_running_;
};

}  // namespace opline::litert
