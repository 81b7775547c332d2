#include <opencv2/core/utility.hpp>

#include <cstdio>

#include "work.h"

template <bool kEven>
struct Items : cv::ParallelLoopBody {
  void operator()(const cv::Range& range) const override {
    if (kEven) AwaitOtherItem();
    for (int item = range.start; item < range.end; ++item) DoItem(item, kEven);
  }
};
struct Even : Items<true> {};
struct Uneven : Items<false> {};

int main() {
  cv::setNumThreads(2);
  try {
    cv::parallel_for_({0, 2},
                      [](const cv::Range&) { CV_Error(cv::Error::StsBadArg, "as planned"); });
  } catch (const cv::Exception& error) {
    std::puts(error.err.c_str());
  }
  for (int round = 0; round < 5; ++round) {
    cv::parallel_for_({0, 2}, Even());
    cv::parallel_for_({0, 2}, Uneven());
  }
}
