#include <poll.h>

#include <atomic>
#include <clocale>
#include <fstream>
#include <locale>
#include <random>

#include "scenario.h"

// Records and describes on two threads until standard input ends.
SCENARIO(until_told) {
  const Net net;
  std::atomic<bool> told = false;
  std::thread worker([&] {
    while (!told) net.Run(0, 20'000);
  });
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 1) == 0;)
    net.Run(opline_name(("phase " + std::to_string(Now() % 64)).c_str()));
  told = true;
  worker.join();
  opline_name("described afterwards");
  opline_flush();
  std::puts("done");
}

namespace {

// The first, and how many words it has.
std::pair<uint64_t*, size_t> FindRing() {
  std::ifstream maps("/proc/self/maps");
  std::string line;
  while (std::getline(maps, line) && line.find("opline-ring") == std::string::npos) {
  }
  void *begin = nullptr, *end = nullptr;
  CHECK(std::sscanf(line.c_str(), "%p-%p", &begin, &end) == 2);
  return {static_cast<uint64_t*>(begin),
          static_cast<uint64_t*>(end) - static_cast<uint64_t*>(begin)};
}

}  // namespace

// An odd seed ruins any word of the ring. An even one writes events that make no sense.
SCENARIO(scribbles) {
  const int seed = std::stoi(g_arguments.at(0));
  std::mt19937_64 random(seed);
  const auto any_size = [&] {
    const uint64_t shift = random() % 64;
    return random() % 8 == 0 ? ~(random() >> shift) : random() >> shift;
  };
  const Net net;
  for (int i = 0; i < 10; ++i) net.Run();
  opline_internal_writer* writer = opline_internal_push(OPLINE_INTERNAL_LAYOUT, 0, 0);
  const auto [ring, words] = FindRing();
  for (int round = 0; round < 10; ++round) {
    for (int i = 0; i < 200; ++i) {
      const uint32_t tag = random() % 3 == 0 ? 8 : random() % 4 << 8 | random() % 30;
      const uint64_t ticks = tag == 8 || seed % 4 == 0 ? any_size() : opline_internal_ticks();
      opline_internal_write(writer, ticks, tag, random() % 8);
      if (seed % 2 == 1) ring[random() % (round < 8 ? words : 64)] = any_size();
    }
    Sleep(5);
  }
  _exit(0);
}

SCENARIO(in_own_locale) {
  std::locale::global(std::locale(""));
  CHECK(*std::localeconv()->decimal_point == ',');
  opline_stats* stats = opline_stats_create(OPLINE_EVENT_STEP, 0);
  const Net net;
  for (int i = 0; i < 1200; ++i) net.Run();
  std::fputs(opline_stats_report(stats), stdout);
  opline_stats_destroy(stats);
}
