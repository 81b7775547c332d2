#include "runtimes/opencl/hook/queues.h"

#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kit/hook/lock.h"

namespace opline::opencl {
namespace {

using Properties = std::vector<cl_queue_properties>;

struct Queue {
  QueueNames names;
  bool profiling_is_ours;
  Properties as_given;  // With its closing 0.
};

// An entry outlives its queue, whose events can still be asked about, until the address is reused.
struct Queues {
  std::unordered_map<cl_command_queue, Queue> all;
  std::map<cl_device_id, opline_id> devices;
  std::map<std::string, int> devices_by_name;
  int created = 0;
};

QueueNames Remember(cl_command_queue queue, bool profiling_is_ours, Properties as_given = {}) {
  // A program that makes a queue for every request would otherwise get a row for each.
  constexpr int kMostNumbered = 64;
  cl_device_id device = nullptr;
  std::array<char, 256> text{};
  if (g_driver.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
                                     nullptr) != CL_SUCCESS)
    return {};
  g_driver.clGetDeviceInfo(device, CL_DEVICE_NAME, text.size() - 1, text.data(), nullptr);

  const hook::Shared<Queues> queues;
  opline_id& device_name = queues->devices[device];
  if (device_name == 0) {
    std::string name = text.data();
    if (const int use = ++queues->devices_by_name[name]; use > 1)
      name += " #" + std::to_string(use);
    device_name = opline_name(name.c_str());
  }
  const std::string name = queues->created < kMostNumbered
                               ? "queue " + std::to_string(++queues->created)
                               : "later queues";
  const QueueNames names{device_name, opline_name(name.c_str())};
  queues->all[queue] = {names, profiling_is_ours, std::move(as_given)};
  return names;
}

// Empty unless we changed them.
std::optional<Properties> PropertiesAsGiven(cl_command_queue queue) {
  const hook::Shared<Queues> queues;
  const auto found = queues->all.find(queue);
  if (found == queues->all.end() || !found->second.profiling_is_ours) return std::nullopt;
  return found->second.as_given;
}

}  // namespace

QueueNames NamesOf(cl_command_queue queue) {
  {
    const hook::Shared<Queues> queues;
    if (const auto found = queues->all.find(queue); found != queues->all.end())
      return found->second.names;
  }
  return Remember(queue, false);
}

cl_command_queue CreateQueue(cl_context context, cl_device_id device,
                             cl_command_queue_properties flags, cl_int* error) {
  cl_command_queue queue = nullptr;
  if ((flags & CL_QUEUE_PROFILING_ENABLE) == 0)
    queue =
        g_driver.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
  const bool is_ours = queue != nullptr;
  if (!is_ours) queue = g_driver.clCreateCommandQueue(context, device, flags, error);
  if (queue != nullptr) Remember(queue, is_ours);
  return queue;
}

cl_command_queue CreateQueueWithProperties(cl_context context, cl_device_id device,
                                           const cl_queue_properties* properties, cl_int* error) {
  Properties given;
  Properties ours = {CL_QUEUE_PROPERTIES, 0};
  for (const cl_queue_properties* pair = properties; pair != nullptr && *pair != 0; pair += 2) {
    given.insert(given.end(), pair, pair + 2);
    if (*pair == CL_QUEUE_PROPERTIES) {
      ours[1] = pair[1];
    } else {
      ours.insert(ours.end(), pair, pair + 2);
    }
  }
  if (properties != nullptr) given.push_back(0);
  ours.push_back(0);
  cl_command_queue queue = nullptr;
  if ((ours[1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0) {
    ours[1] |= CL_QUEUE_PROFILING_ENABLE;
    queue = g_driver.clCreateCommandQueueWithProperties(context, device, ours.data(), error);
  }
  const bool is_ours = queue != nullptr;
  if (!is_ours)
    queue = g_driver.clCreateCommandQueueWithProperties(context, device, properties, error);
  if (queue != nullptr) Remember(queue, is_ours, std::move(given));
  return queue;
}

cl_int GetQueueInfo(cl_command_queue queue, cl_command_queue_info what, size_t size, void* value,
                    size_t* size_out) {
  const bool may_show = what == CL_QUEUE_PROPERTIES || what == CL_QUEUE_PROPERTIES_ARRAY;
  const std::optional<Properties> given = may_show ? PropertiesAsGiven(queue) : std::nullopt;
  if (given && what == CL_QUEUE_PROPERTIES_ARRAY) {
    // A driver older than 3.0 refuses the question.
    std::size_t unused = 0;
    if (const cl_int status = g_driver.clGetCommandQueueInfo(queue, what, 0, nullptr, &unused))
      return status;
    const std::size_t bytes = given->size() * sizeof(cl_queue_properties);
    if (value != nullptr && size < bytes) return CL_INVALID_VALUE;
    if (value != nullptr && bytes > 0) std::memcpy(value, given->data(), bytes);
    if (size_out != nullptr) *size_out = bytes;
    return CL_SUCCESS;
  }
  const cl_int status = g_driver.clGetCommandQueueInfo(queue, what, size, value, size_out);
  if (given && status == CL_SUCCESS && value != nullptr)
    *static_cast<cl_command_queue_properties*>(value) &=
        ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
  return status;
}

cl_int GetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size, void* value,
                             size_t* size_out) {
  cl_command_queue queue = nullptr;
  g_driver.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, nullptr);
  if (PropertiesAsGiven(queue)) return CL_PROFILING_INFO_NOT_AVAILABLE;
  return g_driver.clGetEventProfilingInfo(event, what, size, value, size_out);
}

}  // namespace opline::opencl
