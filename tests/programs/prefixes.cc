// prefixes FILE: reads every prefix of a profile, and prints the number of runs when that changes.
#include <cstdio>

#include "analysis/report.h"
#include "app/load.h"

int main(int /*argc*/, char** argv) {
  using namespace opline;
  const std::string whole(ByteStream::Open(argv[1])->Peek(1 << 20));
  std::string last;
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    ByteStream input = ByteStream::FromBytes(whole.substr(0, size));
    const Result<Profile> profile = LoadProfile(input, "prefix");
    if (profile ? !BuildReports(*profile, {}) : profile.error().hint.empty()) return 1;
    const std::string outcome = profile ? std::to_string(profile->runs.size()) : "refused";
    if (outcome != last) std::puts((last = outcome).c_str());
  }
  return 0;
}
