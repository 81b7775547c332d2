#pragma once

#include "graph/graph.h"

namespace opline::tflite {

// The converter from PyTorch names a tensor after the modules that it was made in, each with its
// class: "torchvision.models.resnet.ResNet/torch.nn.modules.conv.Conv2d_conv1;". This gives such a
// layer its module ("conv1") and class, and a name that can be read: "conv1/CONV_2D".
void DeclareModules(Graph& graph);

}  // namespace opline::tflite
