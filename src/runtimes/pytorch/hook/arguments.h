#pragma once

#include "kit/hook/python_api.h"
#include "runtimes/pytorch/hook/model.h"
#include "runtimes/pytorch/hook/plans.h"

namespace opline::pytorch {

// A call in CPython's vectorcall convention.
struct PythonCall {
  std::size_t positional() const { return flagged_count & ~(std::size_t{1} << 63); }

  hook::PyObject* const* values;  // The first is `self`. Those of the keywords come last.
  std::size_t flagged_count;
  hook::PyObject* keywords;  // A tuple of names, or null.
};

// What tells arguments apart, without running any of the program's code.
struct ArgumentTypes {
  hook::PyObject* tensor = nullptr;
  hook::PyObject* real = nullptr;
  hook::PyObject* none = nullptr;
};

Arguments ReadArguments(const hook::PythonApi& python, const ArgumentTypes& types,
                        const Model& model, const PythonCall& call);

}  // namespace opline::pytorch
