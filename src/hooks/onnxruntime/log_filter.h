#pragma once

#include <ostream>
#include <string>
#include <string_view>

#include "hooks/loader/library.h"

namespace opline::ort {

// While it lives, what our changes to a session's options make the runtime log on this thread is
// kept out of the program's output.
class LogFilter {
 public:
  // The std::clog that the library writes to, or null.
  static std::ostream* FindLog(const hooks::Library& library);
  // For a message that goes to a logger of the program's.
  static bool Hides(std::string_view message);

  // Errors are held back, since a failed attempt is made again without our changes.
  explicit LogFilter(std::ostream* log);
  LogFilter(const LogFilter&) = delete;
  ~LogFilter();

  void ReleaseErrors();

 private:
  friend class FilteringBuffer;

  std::ostream* log_;
  std::string errors_;
};

}  // namespace opline::ort
