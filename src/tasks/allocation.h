#pragma once

#include "nlptrain/nn/parameters.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks {

/// Allocates the parameters. An Error names what to change if a node cannot hold them and, in
/// training, their gradients and moments. Collective.
void allocate_weights(const Context& context, nn::Parameters& parameters);

}  // namespace nlptrain::tasks
