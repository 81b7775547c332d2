#pragma once

#include <map>
#include <string>

#include "recorder/transport.h"

// Where a process that cannot be recorded says why. It is System V shared memory, the one channel
// that needs no descriptor, no path and no network namespace in common.
namespace opline::recorder {

// It does nothing if the board is out of reach too.
void LeaveNotice(const CollectorAddress& address, const std::string& cause);

// The collector's side. The memory goes with the last process that has it attached.
class NoticeBoard {
 public:
  explicit NoticeBoard(const std::string& key);
  NoticeBoard(const NoticeBoard&) = delete;
  ~NoticeBoard();

  // -1 if the system refused.
  int id() const { return id_; }
  // How many processes gave each cause.
  std::map<std::string, std::size_t> Read() const;

 private:
  int id_;
  void* memory_ = nullptr;
};

}  // namespace opline::recorder
