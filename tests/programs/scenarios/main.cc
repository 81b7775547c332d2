#include "scenario.h"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  g_arguments.assign(argv + 2, argv + argc);
  g_scenarios.at(argv[1])();
  return 0;
}
