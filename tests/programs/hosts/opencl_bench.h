#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>

inline void Check(cl_int status, int line = __builtin_LINE()) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "line %d: OpenCL error %d\n", line, status);
  std::exit(1);
}

// The first device, with three kernels. `heavy` does twice the work of `half_as_heavy`.
struct Bench {
  static constexpr size_t kItems = 16384;
  static constexpr size_t kBytes = kItems * sizeof(float);

  Bench() {
    const char* source = R"(
        void iterate(global float* data, int times) {
          float value = data[get_global_id(0)];
          while (times-- > 0) value = value * 0.99f + 1;
          data[get_global_id(0)] = value;
        }
        kernel void light(global float* data) { data[get_global_id(0)] += 1; }
        kernel void half_as_heavy(global float* data) { iterate(data, 300); }
        kernel void heavy(global float* data) { iterate(data, 600); })";
    cl_platform_id platform = nullptr;
    Check(clGetPlatformIDs(1, &platform, nullptr));
    Check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    Check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }

  cl_command_queue Queue(cl_command_queue_properties flags = 0) const {
    return clCreateCommandQueue(context, device, flags, nullptr);
  }
  cl_mem Buffer(size_t bytes = kBytes) const {
    return clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  }
  cl_kernel Kernel(const char* name, cl_mem buffer) const {
    cl_kernel kernel = clCreateKernel(program, name, nullptr);
    Check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    return kernel;
  }

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_program program = nullptr;
};

inline void Launch(cl_command_queue queue, cl_kernel kernel, cl_event* event = nullptr,
                   const size_t* local = nullptr) {
  Check(
      clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &Bench::kItems, local, 0, nullptr, event));
}
