#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <functional>
#include <optional>

#include "base/byte_stream.h"
#include "base/strings.h"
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
      : fd_(std::move(fd)), path_(std::move(path)), window_(window) {
    Post([](Drain& drain) { drain.Describe({.properties = DescribeMachine(OwnCommand())}); });
    thread_.TickNow();  // From here on the file opens, however soon the process dies.
  }

  bool is_another_process() const override { return false; }
  bool AddRing(const std::shared_ptr<Ring>& ring, int /*fd*/) override {
    // The cursor is placed now, before the thread that asked writes its first event.
    auto cursor = std::make_shared<RingCursor>(ring, RingReader::kRecording);
    return Post([cursor](Drain& drain) { drain.AddRing(kThisProcess, std::move(*cursor)); });
  }
  bool AddDescriptions(std::string_view encoded) override {
    return Post([bytes = std::string(encoded)](Drain& drain) {
      drain.AddDescriptions(kThisProcess, bytes);
    });
  }
  bool AddEvents(std::string_view encoded) override {
    return Post(
        [bytes = std::string(encoded)](Drain& drain) { drain.AddEvents(kThisProcess, bytes); });
  }

  void Flush() override {
    Post([](Drain& drain) { drain.Save(); });
    thread_.TickNow();
  }

  Status Close() override {
    Post([this](Drain& drain) {
      drain.Finish();
      closing_ = true;
    });
    thread_.TickNow();
    const std::lock_guard lock(mutex_);
    if (status_) return {};
    return Error{"cannot write '" + path_ + "': " + status_.error().what};
  }

  void Abandon() override { fd_.Close(); }

 private:
  bool Post(std::function<void(Drain&)> task) {
    const std::lock_guard lock(mutex_);
    if (!done_) tasks_.push_back(std::move(task));
    return true;  // A failure is told by Close, so that the program hears of it.
  }

  void Tick() {
    std::unique_lock lock(mutex_);
    if (done_) return;
    const std::vector<std::function<void(Drain&)>> tasks = std::exchange(tasks_, {});
    lock.unlock();
    Status status = Error{"the program closed its descriptor"};
    if (fd_.still_ours()) {
      if (!drain_) drain_.emplace(fd_.get(), kLongestWait, window_);
      for (const auto& task : tasks) task(*drain_);
      if (!closing_) drain_->FlushIfDue();
      status = drain_->status();
    }
    if (status && !closing_) return;
    drain_.reset();
    fd_.Close();
    lock.lock();
    status_ = status;
    done_ = true;
    tasks_.clear();
  }

  GuardedFd fd_;
  std::string path_;
  std::optional<Nanos> window_;
  std::optional<Drain> drain_;
  bool closing_ = false;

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
  fchmod(fd.get(), 0600);  // It may have been there before. Not every file system has modes.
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
