#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/message_socket.h"
#include "recorder/drain.h"
#include "recorder/settings.h"

namespace opline {

// The user's labels for a recording.
using Tags = std::map<std::string, std::string>;

void DescribeSetup(recorder::Drain& drain, const std::vector<std::string>& command,
                   const Tags& tags);
Status CheckWritten(const recorder::Drain& drain);

// Gathers the events and descriptions of any number of processes into one recording. Their rings
// are mapped here too, so what a process finished before being killed is not lost with it.
class Collector {
 public:
  // `command` is what the recording will say was profiled.
  static Result<std::unique_ptr<Collector>> Start(int fd, const std::vector<std::string>& command,
                                                  const recorder::Settings& settings,
                                                  const Tags& tags = {});
  Collector(int fd, recorder::Settings settings)
      : settings_(std::move(settings)), drain_(fd, std::chrono::seconds(1), settings_.window()) {}

  // What a process needs in order to be recorded.
  std::map<std::string, std::string> environment() const { return settings_.ToEnvironment(); }
  // Serves for a few milliseconds at most. Returns whether `also_fd` has become readable.
  bool Serve(int also_fd = -1);
  void Finish();
  Status CheckWritten() const { return opline::CheckWritten(drain_); }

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

  recorder::Settings settings_;
  recorder::Drain drain_;
  UniqueFd listener_;
  std::list<Client> clients_;
  format::SourceId next_source_ = format::kCollectorSource + 1;
};

}  // namespace opline
