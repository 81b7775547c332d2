#pragma once

#include <algorithm>
#include <chrono>
#include <iostream>
#include <vector>

// For the benchmarks: for each number on standard input, prints the median nanoseconds of so many
// runs.
void TimeOnRequest(const auto& run) {
  for (std::size_t count = 0; std::cin >> count;) {
    std::vector<std::chrono::nanoseconds> times(count);
    for (auto& time : times) {
      const auto begin = std::chrono::steady_clock::now();
      run();
      time = std::chrono::steady_clock::now() - begin;
    }
    std::sort(times.begin(), times.end());
    std::cout << times[count / 2].count() << std::endl;
  }
}
