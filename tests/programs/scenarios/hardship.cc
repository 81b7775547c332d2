#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <future>

#include "scenario.h"

SCENARIO(killed_later) {
  const Net net;
  for (int i = 0; i < 100; ++i) net.Run();
  // The drain gets there by itself, with no flush.
  const char* path = std::getenv("OPLINE_OUTPUT");
  CHECK(Eventually([&] {
    struct stat info {};
    return stat(path, &info) == 0 && info.st_size > 1000;
  }));
  Sleep(200);
  std::raise(SIGKILL);
}

SCENARIO(killed_in_scopes) {
  for (int i = 0; i < 50'000; ++i) {
    OPLINE_SCOPE("tick");
  }
  std::raise(SIGKILL);
}

SCENARIO(disk_fills) {
  const rlimit limit{20'000, 20'000};
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  const Net net;
  const opline_options options = Options(g_arguments.at(0).c_str());
  CHECK(opline_start(&options) == nullptr);
  errno = EDOM;
  for (int i = 0; i < 20'000; ++i) {
    net.Run(0, 0);
    if (i % 500 == 0) opline_flush();
  }
  CHECK(errno == EDOM);
  std::puts(opline_stop());
}

SCENARIO(exit_while_recording) {
  static const Net net;
  static std::atomic<int> runs = 0;
  for (int i = 0; i < 3; ++i) {
    std::thread([] {
      for (;; ++runs) net.Run(0, 50'000);
    }).detach();
  }
  CHECK(Eventually([] { return runs > 50; }));
  std::exit(7);
}

SCENARIO(many_threads) {
  const Net net;
  const int at_once = std::stoi(g_arguments.at(0));
  for (int done = 0; done < 1000; done += at_once) {
    std::promise<void> release;
    const std::shared_future<void> released = release.get_future();
    std::atomic<int> started = 0;
    std::vector<std::thread> threads;
    for (int i = 0; i < at_once; ++i) {
      threads.emplace_back([&, released] {
        net.Run(0, 0);
        ++started;
        released.wait();
      });
    }
    while (started < at_once) std::this_thread::yield();
    release.set_value();
    for (std::thread& thread : threads) thread.join();
  }
}

// As a daemon does. The file that it opens next gets the number of ours.
SCENARIO(closes_everything) {
  const Net net;
  net.Run();
  opline_flush();
  for (int fd = 3; fd < 64; ++fd) close(fd);
  const int own = open("own.txt", O_RDWR | O_CREAT, 0600);
  net.Run();
  opline_name("described afterwards");
  opline_flush();
  opline_stop();
  CHECK(lseek(own, 0, SEEK_END) == 0);
}

SCENARIO(main_thread_leaves_first) {
  Net().Run();
  pthread_exit(nullptr);
}

SCENARIO(cancelled_thread) {
  static const Net net;
  const auto body = [](void*) -> void* {
    pthread_cancel(pthread_self());
    net.Run();
    pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  CHECK(pthread_create(&thread, nullptr, body, nullptr) == 0 && pthread_join(thread, &result) == 0);
  CHECK(result == PTHREAD_CANCELED);
}

// Many programs leave from a handler, wherever the signal finds them.
SCENARIO(leaves_from_a_handler) {
  static const bool kForks = g_arguments.at(0) == "fork";
  const std::string name(4000, 'x');
  opline_name(name.c_str());
  std::signal(SIGALRM, [](int) {
    // NOLINTBEGIN(bugprone-signal-handler)
    if (kForks && fork() == 0) _exit(0);
    std::exit(5);
    // NOLINTEND(bugprone-signal-handler)
  });
  ualarm(5000, 0);
  for (;;) opline_name(name.c_str());
}

// Its parent is opline. With that stopped, any call that waited for it would never return.
SCENARIO(stops_the_collector) {
  const Net net;
  net.Run();
  CHECK(kill(getppid(), SIGSTOP) == 0);
  std::vector<opline_timed_step> steps(1000);
  for (int run = 0; run < std::stoi(g_arguments.at(0)); ++run) {
    const long long begin = run * 10'000LL;
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i].step = net.fused;
      steps[i].begin_ns = begin + static_cast<long long>(i) * 5;
      steps[i].end_ns = steps[i].begin_ns + 5;
    }
    opline_report_run(net.model, 0, 0, begin, begin + 9000, steps.data(), steps.size());
  }
  std::thread([] { Net("later").Run(); }).join();
  CHECK(kill(getppid(), SIGCONT) == 0);
}

SCENARIO(worker_gives_up_root) {
  const Net net;
  net.Run();
  if (fork() == 0) {
    CHECK(setuid(65534) == 0);
    for (int run = 0; run < 3; ++run) net.Run();
    _exit(0);
  }
  CHECK(wait(nullptr) > 0);
}

SCENARIO(worker_without_descriptors) {
  const Net net;
  net.Run();
  if (fork() == 0) {
    const rlimit none{0, 0};
    CHECK(setrlimit(RLIMIT_NOFILE, &none) == 0);
    net.Run();
    _exit(0);
  }
  CHECK(wait(nullptr) > 0);
}

SCENARIO(removes_a_model) {
  const opline_options first = Options("out.opline");
  CHECK(opline_start(&first) == nullptr);
  const Net gone("gone");
  gone.Run();
  opline_remove_model(gone.model);
  const opline_options later = Options("later.opline");
  opline_stop();
  CHECK(opline_start(&later) == nullptr);
  Net("kept").Run();
}

// The second snapshot does not fit.
SCENARIO(disk_fills_between_snapshots) {
  const Net net;
  net.Run();
  opline_flush();
  const rlimit limit{200, 200};
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  net.Run();
  opline_flush();
  _exit(0);
}
