#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/message_socket.h"
#include "collector/load_watch.h"
#include "collector/output_file.h"
#include "collector/sampling/sampler.h"
#include "collector/switch_watch.h"
#include "recorder/drain.h"
#include "recorder/machine.h"
#include "recorder/mailbox.h"
#include "recorder/notice_board.h"
#include "recorder/settings.h"

namespace opline {

// The user's labels for a recording.
using Tags = std::map<std::string, std::string>;

void DescribeSetup(recorder::Drain& drain, const recorder::Command& command, const Tags& tags);
Status CheckWritten(const recorder::Drain& drain);
// Moves the recording into place as soon as it is worth what it would replace. One whose runs have
// all failed never is: once it `is_finished`, it goes beside that.
Status KeepIfWorthIt(const recorder::Drain& drain, OutputFile& file, bool is_finished);

// Gathers the events and descriptions of any number of processes into one recording. Their rings
// are mapped here too, so what a process finished before being killed is not lost with it.
class Collector {
 public:
  // `command` is what the recording will say was profiled.
  static Result<std::unique_ptr<Collector>> Start(int fd, const recorder::Command& command,
                                                  const recorder::Settings& settings,
                                                  const Tags& tags = {});
  // The same in two steps, for a caller that has to set up the drain in between.
  Collector(int fd, recorder::Settings settings);
  Status Listen(const recorder::Command& command, const Tags& tags);

  // What a process needs in order to be recorded.
  std::map<std::string, std::string> environment() const { return settings_.ToEnvironment(); }
  // Serves for a few milliseconds at most. Returns whether `also_fd` has become readable.
  bool Serve(int also_fd = -1);
  // Samples the code of each process that records anything, until the end. Returns whether it can.
  bool StartSampling(std::uint32_t hertz);
  void Finish();
  Status CheckWritten() const { return opline::CheckWritten(drain_); }

  recorder::Drain& drain() { return drain_; }

 private:
  struct Client {
    UniqueFd socket;
    pid_t pid;
    bool is_our_user;
    format::SourceId source;
    std::string identity{};  // Empty until it has shown the key.
    MessageReader reader{};
    std::optional<recorder::Mailbox> mailbox{};
    std::vector<std::shared_ptr<SwitchWatch>> threads{};  // One for each ring.
    std::optional<LoadWatch> load{};
    std::optional<sampling::Sampler> sampler{};
  };

  void Accept();
  void Receive(Client& client);
  void Greet(Client& client, const Message& hello);
  void TakeMemory(Client& client, const Message& message);
  void WatchScheduler(Client& client);
  void Sample(Client& client);
  void NoteSamplingFailure(const std::string& why);
  void ReadMail(Client& client);
  void CloseMailbox(Client& client);
  void ForgetEndedClients();
  void NoteLoss(const std::string& warning);

  recorder::CollectorAddress address_;
  recorder::NoticeBoard notices_;
  recorder::Settings settings_;
  recorder::Drain drain_;
  UniqueFd listener_;
  sampling::CodeSites sites_;
  std::uint32_t sample_hertz_ = 0;
  bool has_sampling_failed_ = false;
  std::list<Client> clients_;
  bool is_out_of_descriptors_ = false;
  std::uint64_t dropped_runs_ = 0;
  std::uint64_t dropped_descriptions_ = 0;
  format::SourceId next_source_ = format::kCollectorSource + 1;
};

}  // namespace opline
