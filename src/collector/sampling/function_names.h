#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace opline::sampling {

// The functions of one file of code.
class FunctionNames {
 public:
  // By offsets in the file. Symbols may also lie in a separate file on this machine.
  static FunctionNames OfLibrary(const std::string& path);
  // By addresses. A compiler at run time may have listed its code for perf.
  static FunctionNames OfGeneratedCode(pid_t process);

  // Empty if no function holds it.
  std::string At(std::uint64_t place) const;

 private:
  struct Function {
    std::uint64_t begin;
    std::uint64_t size;
    std::string name;
  };

  void Sort();

  std::vector<Function> functions_;
};

}  // namespace opline::sampling
