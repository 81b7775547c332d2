// With LIBRARY defined, a class with a virtual function. Otherwise a program that redirects it.
#include <cstdio>

struct Shape {
  virtual ~Shape();
  virtual int Corners() const;
};
const Shape* MakeShape();

#ifdef LIBRARY

Shape::~Shape() = default;
int Shape::Corners() const { return 4; }
const Shape* MakeShape() { return new Shape(); }

#else

#include "kit/hook/redirect.h"

// Its table is in the program, and refers to the library's function.
struct Square : Shape {};

int OneMore(opline::hook::Next<int(const void*)> next, const void* shape) {
  return next(shape) + 1;
}

int main() {
  const Shape* volatile theirs = MakeShape();
  const Shape* volatile ours = new Square();
  for (const opline::hook::Library& library : opline::hook::LoadedLibraries())
    opline::hook::Redirects(library).Add<OneMore>("_ZNK5Shape7CornersEv");
  std::printf("%d %d\n", theirs->Corners(), ours->Corners());
  delete theirs;
  delete ours;
}

#endif
