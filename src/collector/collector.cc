#include "collector/collector.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <random>

#include "base/strings.h"
#include "collector/sampling/code_kinds.h"
#include "recorder/sealed_memory.h"

namespace opline {
namespace {

recorder::CollectorAddress NewAddress() {
  std::random_device random;
  const auto word = [&] { return fmt::format("{:08x}{:08x}", random(), random()); };
  return {fmt::format("opline-{}-{}", getpid(), word()), geteuid(), word() + word()};
}

}  // namespace

Collector::Collector(int fd, recorder::Settings settings)
    : address_(NewAddress()),
      notices_(address_.key),
      settings_(std::move(settings)),
      drain_(fd, std::chrono::seconds(1), settings_.window()) {
  address_.notice_board = notices_.id();
  address_.WriteTo(settings_);
}

Result<std::unique_ptr<Collector>> Collector::Start(int fd, const recorder::Command& command,
                                                    const recorder::Settings& settings,
                                                    const Tags& tags) {
  auto collector = std::make_unique<Collector>(fd, settings);
  OPLINE_TRY(collector->Listen(command, tags));
  return collector;
}

Status Collector::Listen(const recorder::Command& command, const Tags& tags) {
  listener_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const AbstractAddress address(address_.socket);
  if (bind(listener_.get(), address.get(), address.size) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    return Error{"cannot listen for recorded processes: " + ErrnoText(errno),
                 "allow Unix domain sockets in this sandbox"};
  }
  DescribeSetup(drain_, command, tags);
  drain_.Describe({.properties = {{0, "context_switches", WhyNoSwitches().value_or("recorded")}}});
  return {};
}

bool Collector::Serve(int also_fd) {
  // A connection that cannot be accepted would end every wait at once.
  std::vector<pollfd> watched = {{also_fd, POLLIN, 0},
                                 {is_out_of_descriptors_ ? -1 : listener_.get(), POLLIN, 0}};
  for (const Client& client : clients_) {
    if (client.socket) watched.push_back({client.socket.get(), POLLIN, 0});
  }
  const auto wait_ms = static_cast<int>(recorder::kLookAtRingsEvery.count());
  if (poll(watched.data(), watched.size(), wait_ms) > 0 || is_out_of_descriptors_) {
    Accept();
    for (Client& client : clients_) Receive(client);
  }
  for (Client& client : clients_) {
    ReadMail(client);
    WatchScheduler(client);
    Sample(client);
  }
  ForgetEndedClients();
  drain_.FlushIfDue();
  return watched.front().revents != 0;
}

bool Collector::StartSampling(std::uint32_t hertz) {
  if (const std::optional<std::string>& why = WhyNoSwitches()) {
    NoteSamplingFailure(*why);
    return false;
  }
  sample_hertz_ = hertz;
  drain_.Describe({.properties = {{0, "sample_hz", std::to_string(hertz)},
                                  {0, "vector_bits", std::to_string(sampling::VectorBits())}}});
  for (Client& client : clients_) Sample(client);
  return true;
}

void Collector::Finish() {
  const auto is_connected = [](const Client& client) {
    return client.socket && !client.identity.empty();
  };
  // Those that have ended make room for any that are still waiting.
  for (std::size_t before = SIZE_MAX; before != clients_.size();) {
    before = clients_.size();
    Accept();
    for (Client& client : clients_) Receive(client);
  }
  ForgetEndedClients();
  if (is_out_of_descriptors_)
    NoteLoss("some processes were not recorded: opline ran out of descriptors; raise ulimit -n");
  if (const auto running = std::count_if(clients_.begin(), clients_.end(), is_connected))
    NoteLoss(
        fmt::format("recording stopped while {} of the program's processes still ran", running));
  for (Client& client : clients_) CloseMailbox(client);
  for (const auto& [count, noun] :
       {std::pair{dropped_runs_, "reported run"}, {dropped_descriptions_, "description"}}) {
    if (count > 0)
      NoteLoss(Count(count, noun) + " dropped, as opline was stopped or fell far behind");
  }
  for (const auto& [cause, count] : notices_.Read())
    NoteLoss(fmt::format("recording failed in {} of the program's processes: {}", count, cause));
  if (sample_hertz_ > 0) drain_.Describe({.code_sites = sites_.Named()});
  drain_.Finish();
}

void DescribeSetup(recorder::Drain& drain, const recorder::Command& command, const Tags& tags) {
  drain.Describe({.properties = recorder::DescribeMachine(command)});
  for (const auto& [key, value] : tags) drain.Describe({.properties = {{0, "tag." + key, value}}});
}

Status CheckWritten(const recorder::Drain& drain) {
  if (drain.status()) return {};
  return Error{"cannot write the recording: " + drain.status().error().what,
               "make room, or give -o a file on another disk"};
}

Status KeepIfWorthIt(const recorder::Drain& drain, OutputFile& file, bool is_finished) {
  const recorder::Drain::Content content = drain.content();
  if (!content.has_events || !drain.status()) return {};
  if (content.has_good_run || (is_finished && !content.has_runs) || !file.would_replace())
    return file.Keep();
  return is_finished ? file.KeepBeside() : Status();
}

void Collector::NoteLoss(const std::string& warning) {
  drain_.Describe({.warnings = {{0, warning, true}}});
}

void Collector::Accept() {
  // One descriptor is held back, for the memory that those already connected hand over.
  const UniqueFd spare(dup(listener_.get()));
  while (UniqueFd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const ucred peer = PeerOf(socket.get()).value_or(ucred{0, ~uid_t{}, 0});
    clients_.push_back({std::move(socket), peer.pid, peer.uid == geteuid(), next_source_++});
  }
  pollfd waiting{listener_.get(), POLLIN, 0};
  is_out_of_descriptors_ = (errno == EMFILE || errno == ENFILE) && poll(&waiting, 1, 0) == 1;
}

void Collector::Receive(Client& client) {
  for (Message message; client.socket;) {
    const MessageReader::State state = client.reader.Receive(client.socket.get(), false, message);
    if (state == MessageReader::State::kWouldBlock) return;
    if (state == MessageReader::State::kClosed) {
      client.socket = UniqueFd();
    } else if (client.identity.empty()) {
      Greet(client, message);
    } else {
      TakeMemory(client, message);
    }
    message = {};
  }
}

void Collector::Greet(Client& client, const Message& hello) {
  if (hello.type != recorder::kHelloMessage || !hello.payload.starts_with(address_.key)) {
    // Anyone can reach the address, and a stranger gets no say in the report.
    if (client.is_our_user)
      NoteLoss(fmt::format("a process was not recorded: {}", recorder::kForeignLibrary));
    client.socket = UniqueFd();
    return;
  }
  const auto earlier = std::find_if(clients_.begin(), clients_.end(), [&](const Client& one) {
    return one.identity == hello.payload;
  });
  if (earlier == clients_.end()) {
    client.identity = hello.payload;
    return;
  }
  // It has lost its socket, and goes on where it was.
  Receive(*earlier);
  earlier->socket = std::exchange(client.socket, UniqueFd());
  Receive(*earlier);
}

void Collector::TakeMemory(Client& client, const Message& message) {
  if (message.type == recorder::kMailboxMessage) {
    CloseMailbox(client);
    Result<recorder::Mailbox> mailbox = recorder::Mailbox::Open(message.fd.get());
    if (!mailbox) return NoteLoss("a process's descriptions were lost: " + mailbox.error().what);
    client.mailbox = std::move(*mailbox);
  } else if (auto ring = recorder::Ring::Open(message.fd.get())) {
    const auto watch =
        client.threads.emplace_back(std::make_shared<SwitchWatch>(client.pid, *ring));
    drain_.AddRing(client.source, recorder::RingCursor(*ring, recorder::RingReader::kRecording),
                   [watch](std::vector<format::Event>& events) { watch->InsertStalls(events); });
  } else {
    NoteLoss("a thread was not recorded: " + ring.error().what);
  }
}

void Collector::WatchScheduler(Client& client) {
  if (client.threads.empty()) return;
  for (const auto& thread : client.threads) thread->Poll();
  if (!client.load) client.load.emplace(client.pid);
  if (!client.load->is_due()) return;
  std::set<pid_t> recording;
  for (const auto& thread : client.threads) recording.insert(thread->thread());
  drain_.AddWatched(client.source, format::kLoadStream, client.load->Read(recording));
}

void Collector::NoteSamplingFailure(const std::string& why) {
  if (!std::exchange(has_sampling_failed_, true))
    drain_.Describe(
        {.warnings = {
             {0, "the kinds of code under layers are unknown, or of some threads only: " + why}}});
}

void Collector::Sample(Client& client) {
  if (sample_hertz_ == 0 || client.threads.empty()) return;
  if (!client.sampler) client.sampler.emplace(client.pid, sample_hertz_, sites_);
  drain_.AddWatched(client.source, format::kSampleStream, client.sampler->Read());
  if (auto sites = sites_.TakeNew(); !sites.empty())
    drain_.Describe({.code_sites = std::move(sites)});
  if (const std::optional<std::string>& why = client.sampler->failure()) NoteSamplingFailure(*why);
}

void Collector::ReadMail(Client& client) {
  // A process that never stops writing must not keep us from the rings.
  constexpr std::size_t kMostAtOnce = 1 << 17;
  for (std::size_t taken = 0; client.mailbox && taken < kMostAtOnce; ++taken) {
    const std::optional<recorder::Letter> letter = client.mailbox->Take();
    if (!letter) return;
    if (letter->kind == recorder::LetterKind::kDescriptions)
      drain_.AddDescriptions(client.source, letter->model, letter->payload);
    if (letter->kind == recorder::LetterKind::kEvents)
      drain_.AddEvents(client.source, letter->payload);
    if (letter->kind == recorder::LetterKind::kRemoval)
      drain_.RemoveModel(client.source, letter->model);
  }
}

void Collector::CloseMailbox(Client& client) {
  if (!client.mailbox) return;
  ReadMail(client);
  if (client.mailbox->is_broken())
    NoteLoss("the program overwrote its descriptions, so some are lost");
  dropped_runs_ += client.mailbox->dropped_runs();
  dropped_descriptions_ += client.mailbox->dropped_descriptions();
  client.mailbox.reset();
}

// A process that closes every descriptor has hung up, but still writes to its memory.
void Collector::ForgetEndedClients() {
  clients_.remove_if([&](Client& client) {
    if (client.socket) return false;
    if (client.identity.empty()) return true;
    if (client.pid == 0 || kill(client.pid, 0) == 0 || errno == EPERM) return false;
    CloseMailbox(client);
    drain_.RemoveSource(client.source);
    return true;
  });
}

}  // namespace opline
