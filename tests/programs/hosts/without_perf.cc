// without_perf refuse|kill COMMAND...: runs a command under a seccomp filter that refuses
// perf_event_open as Docker's does, or kills its caller as systemd's does.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string_view>

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const unsigned answer = std::string_view(arguments[1]) == "kill" ? SECCOMP_RET_KILL_PROCESS
                                                                   : SECCOMP_RET_ERRNO | EPERM;
  std::array<sock_filter, 4> rules = {{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                       {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_perf_event_open},
                                       {BPF_RET | BPF_K, 0, 0, answer},
                                       {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execvp(arguments[2], arguments + 2);
  std::perror("without_perf");
  return 126;
}
