#pragma once

#include "runtimes/opencl/hook/driver.h"

// An object counts as live until the program has given up its last reference. The driver may free
// it later, but tells of that at no fixed time, and perhaps not before the program ends.
namespace opline::opencl {

// Given a new buffer, image or view of one; or null.
void NoteCreated(cl_mem object);

cl_int RetainMemory(cl_mem object);
cl_int ReleaseMemory(cl_mem object);
void* AllocateShared(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment);
void FreeShared(cl_context context, void* address);

}  // namespace opline::opencl
