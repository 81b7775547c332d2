#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <optional>

#include "base/byte_stream.h"
#include "base/replacement.h"
#include "base/strings.h"
#include "format/reader.h"
#include "recorder/background.h"
#include "recorder/drain.h"
#include "recorder/guarded_fd.h"
#include "recorder/machine.h"
#include "recorder/sink.h"

namespace opline::recorder {
namespace {

constexpr format::SourceId kThisProcess = 1;
constexpr std::chrono::milliseconds kLongestWait(50);

std::vector<std::string> OwnCommand() {
  auto file = ByteStream::Open("/proc/self/cmdline");
  if (!file) return {};
  const std::vector<std::string_view> words = Split(file->Peek(1 << 16), {"\0", 1});
  return {words.begin(), words.end() - 1};
}

// All writing is done on its own thread, where a full disk can neither block nor signal the host.
class FileSink : public Sink {
 public:
  FileSink(UniqueFd fd, std::string path, std::optional<Nanos> window)
      : fd_(std::in_place, std::move(fd)), path_(std::move(path)), window_(window) {
    Post([](Drain& drain) { drain.Describe({.properties = DescribeMachine({OwnCommand()})}); });
    thread_.TickNow();  // From here on the file opens, however soon the process dies.
  }

  bool is_another_process() const override { return false; }
  Status AddRing(const std::shared_ptr<Ring>& ring, int /*fd*/) override {
    // The cursor is placed now, before the thread that asked writes its first event.
    auto cursor = std::make_shared<RingCursor>(ring, RingReader::kRecording);
    Post([cursor](Drain& drain) { drain.AddRing(kThisProcess, std::move(*cursor)); });
    return {};
  }
  Status AddDescriptions(std::uint32_t model, std::string_view encoded) override {
    Post([model, bytes = std::string(encoded)](Drain& drain) {
      drain.AddDescriptions(kThisProcess, model, bytes);
    });
    return {};
  }
  Status AddEvents(std::string_view encoded) override {
    constexpr std::size_t kMostWaitingBytes = 32 << 20;
    if (waiting_bytes_ > kMostWaitingBytes) {
      ++dropped_runs_;
      return {};
    }
    waiting_bytes_ += encoded.size();
    Post([this, bytes = std::string(encoded)](Drain& drain) {
      drain.AddEvents(kThisProcess, bytes);
      waiting_bytes_ -= bytes.size();
    });
    return {};
  }
  void RemoveModel(std::uint32_t model) override {
    Post([model](Drain& drain) { drain.RemoveModel(kThisProcess, model); });
  }

  void Flush() override {
    Post([this](Drain& drain) { Save(drain, false); });
    thread_.TickNow();
  }

  Status Close() override {
    Post([this](Drain& drain) {
      Save(drain, true);
      closing_ = true;
    });
    thread_.TickNow();
    const std::lock_guard lock(mutex_);
    if (status_) return {};
    return Error{"cannot write '" + path_ + "': " + status_.error().what};
  }

  void Abandon() override { fd_->Close(); }

 private:
  // A failure is told by Close, so that the program hears of it.
  void Post(std::function<void(Drain&)> task) {
    const std::lock_guard lock(mutex_);
    if (!done_) tasks_.push_back(std::move(task));
  }

  void Save(Drain& drain, bool is_last) {
    if (const std::size_t dropped = dropped_runs_.exchange(0); dropped > 0)
      drain.Describe(
          {.warnings = {
               {0, Count(dropped, "reported run") + " dropped, as the disk fell behind", true}}});
    std::error_code ignored;
    // What went into a pipe cannot be taken back.
    if (window_ && !is_last && !std::filesystem::is_regular_file(path_, ignored)) return;
    if (window_ && std::exchange(has_snapshot_, true)) {
      snapshot_status_ = ReplaceSnapshot(drain);
    } else {
      is_last ? drain.Finish() : drain.Save();
    }
  }

  // A kill or a full disk meanwhile leaves the last one as it was.
  Status ReplaceSnapshot(Drain& drain) {
    std::error_code ignored;
    OPLINE_LET(next, Replacement::Create(std::filesystem::weakly_canonical(path_, ignored)));
    flock(next.fd(), LOCK_EX | LOCK_NB);
    drain.StartOver(next.fd());
    drain.Save();
    OPLINE_TRY(drain.status());
    OPLINE_TRY(next.Replace());
    next.Publish();
    fd_.emplace(next.ReleaseFd());
    return {};
  }

  void Tick() {
    std::unique_lock lock(mutex_);
    if (done_) return;
    const std::vector<std::function<void(Drain&)>> tasks = std::exchange(tasks_, {});
    lock.unlock();
    Status status = Error{"the program closed its descriptor"};
    if (fd_->still_ours()) {
      if (!drain_) drain_.emplace(fd_->get(), kLongestWait, window_);
      for (const auto& task : tasks) task(*drain_);
      if (!closing_) drain_->FlushIfDue();
      status = snapshot_status_ ? drain_->status() : snapshot_status_;
    }
    if (status && !closing_) return;
    drain_.reset();
    fd_->Close();
    lock.lock();
    status_ = status;
    done_ = true;
    tasks_.clear();
  }

  std::optional<GuardedFd> fd_;
  std::string path_;
  std::optional<Nanos> window_;
  std::optional<Drain> drain_;
  bool closing_ = false;
  bool has_snapshot_ = false;
  Status snapshot_status_;
  std::atomic<std::size_t> waiting_bytes_ = 0;
  std::atomic<std::size_t> dropped_runs_ = 0;

  std::mutex mutex_;
  std::vector<std::function<void(Drain&)>> tasks_;
  Status status_;
  bool done_ = false;

  BackgroundThread thread_{"opline-drain", kLookAtRingsEvery, false, [this] { Tick(); }};
};

// Empty if another process is writing it.
Result<UniqueFd> OpenExclusively(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!fd) return Error{"cannot write '" + path + "': " + ErrnoText(errno)};
  struct stat info {};
  if (fstat(fd.get(), &info) != 0 || !S_ISREG(info.st_mode)) return fd;
  if (flock(fd.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return UniqueFd();
  if (!format::MayBeReplaced(path))
    return Error{"'" + path + "' is there already, and is not a recording",
                 "choose another name, or remove it first"};
  if (ftruncate(fd.get(), 0) != 0) return Error{"cannot write '" + path + "': " + ErrnoText(errno)};
  return fd;
}

}  // namespace

Result<std::shared_ptr<Sink>> OpenFileSink(const Settings& settings, bool forked) {
  const std::string pid = std::to_string(getpid());
  std::string path = settings.output;
  if (const std::size_t mark = path.find("%p"); mark != std::string::npos) {
    path.replace(mark, 2, pid);
  } else if (std::error_code ignored; forked && !std::filesystem::is_other(path, ignored)) {
    path += "." + pid;
  }
  Result<UniqueFd> fd = OpenExclusively(path);
  if (fd && !*fd) fd = OpenExclusively(path += "." + pid);
  if (!fd) return fd.error();
  if (!*fd) return Error{"another process is writing '" + path + "'"};
  return std::shared_ptr<Sink>(std::make_shared<FileSink>(std::move(*fd), path, settings.window()));
}

}  // namespace opline::recorder
