// Becomes the Python that has the user's PyTorch. exported_program.py goes on from there.
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/files.h"
#include "kit/runner/serve.h"
#include "runtimes/pytorch/runner/exported_program_source.h"

namespace opline::pytorch {
namespace {

namespace fs = std::filesystem;

// The library is PREFIX/lib/python3.11/site-packages/torch/lib/libtorch_cpu.so.
Error BecomePython(const fs::path& library) {
  if (library.is_relative()) {
    return {"cannot load the runtime: " + library.string() + ": cannot open shared object file", "",
            Fault::kRuntime};
  }
  const fs::path package = library.parent_path().parent_path();
  const fs::path version = package.parent_path().parent_path();
  const fs::path own = version.parent_path().parent_path() / "bin" / version.filename();
  std::error_code ignored;
  const std::string python = fs::is_regular_file(own, ignored) ? own.string() : "python3";
  const fs::path helpers = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  // As with any other runner, nothing is imported from the current directory.
  constexpr const char* kStart =
      "import sys; sys.path = [p for p in sys.path if p]; exec(sys.argv.pop(1))";
  execlp(python.c_str(), python.c_str(), "-c", kStart, kExportedProgramSource, package.c_str(),
         helpers.c_str(), nullptr);
  return {"cannot start " + python + ": " + ErrnoText(errno),
          "activate the environment that has PyTorch", Fault::kRuntime};
}

class Refusal : public runner::Runtime {
 public:
  explicit Refusal(Error error) : error_(std::move(error)) {}

  Result<runner::Reply> Open(const std::string& /*library*/) override { return error_; }
  Result<runner::Reply> Load(const runner::LoadRequest& /*request*/) override { return error_; }
  Result<Nanos> Run(runner::RunMode /*mode*/) override { return error_; }

 private:
  Error error_;
};

}  // namespace
}  // namespace opline::pytorch

int main(int count, char** arguments) {
  opline::pytorch::Refusal refusal(opline::pytorch::BecomePython(count > 1 ? arguments[1] : ""));
  opline::runner::Serve(refusal);
}
