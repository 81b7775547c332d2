#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "collector/packet_server.h"
#include "runtimes/armnn/abi/counter_directory.h"
#include "runtimes/armnn/server/keeper.h"

namespace opline::armnn {

// The profiler's side of Arm NN's protocol. It reads on a thread of its own, because Arm NN drops
// whatever its socket has no room for. The packets are stored as they came.
class ArmNnServer final : public PacketServer {
 public:
  static Result<std::unique_ptr<PacketServer>> Listen(const ServerOptions& options,
                                                      const recorder::Settings& settings);
  ArmNnServer(ServerOptions options, recorder::Settings settings, ConnectionKeeper keeper,
              UniqueFd listener);
  ~ArmNnServer() override { Stop(); }

  void Start(recorder::Period period) override;
  void Store(recorder::Drain& drain) override;
  // Leaves the clients that still run to the keeper.
  void Finish(recorder::Drain& drain) override;
  std::size_t clients_that_left() const override { return clients_that_left_; }

 private:
  struct Client {
    UniqueFd socket;
    format::SourceId source;
    pid_t pid;
    bool is_ignored = false;  // Hanging up would abort it.
    std::string in{};
    std::optional<ByteOrder> order{};
    bool acknowledged = false;
    bool is_on = false;
    bool is_within_period = true;
    CounterDirectory directory{};
  };

  void Stop();
  void Serve();
  void Accept();
  bool Receive(Client& client);
  Status TakePackets(Client& client);
  Status Answer(Client& client, const Packet& packet);
  void MarkPeriod(Client& client, bool is_within);
  void Switch(Client& client, bool on) const;
  void SelectCounters(const Client& client) const;
  void Warn(std::string message, bool data_lost);

  ServerOptions options_;
  recorder::Settings settings_;
  ConnectionKeeper keeper_;
  UniqueFd listener_;
  recorder::Period period_{};
  std::list<Client> clients_;
  format::SourceId next_source_ = 1U << 31;  // Apart from the collector's.

  std::mutex mutex_;
  std::map<format::SourceId, std::string> received_;  // Whole packets.
  std::vector<format::Warning> warnings_;
  std::atomic<std::size_t> clients_that_left_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace opline::armnn
