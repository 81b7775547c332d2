#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/message_socket.h"
#include "recorder/drain.h"

namespace opline {

// Gathers the events and descriptions of any number of processes into one recording. Their rings
// are mapped here too, so what a process finished before being killed is not lost with it.
class Collector {
 public:
  // `command` is what the recording will say was profiled.
  static Result<std::unique_ptr<Collector>> Start(int fd, const std::vector<std::string>& command);
  explicit Collector(int fd) : drain_(fd) {}

  // What a process needs in order to be recorded.
  std::map<std::string, std::string> environment() const;
  // Serves for a few milliseconds at most. Returns whether `also_fd` has become readable.
  bool Serve(int also_fd = -1);
  void Finish();
  Status CheckWritten() const;

  recorder::Drain& drain() { return drain_; }

 private:
  struct Client {
    UniqueFd socket;
    pid_t pid;
    format::SourceId source;
    MessageReader reader{};
  };

  void Accept();
  void Receive(Client& client);
  void ForgetEndedClients();

  recorder::Drain drain_;
  std::string address_;
  UniqueFd listener_;
  std::list<Client> clients_;
  format::SourceId next_source_ = format::kCollectorSource + 1;
};

}  // namespace opline
