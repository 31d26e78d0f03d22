#pragma once

#include "nlptrain/models/registry.h"

/// Each is defined in its family's folder.
namespace nlptrain::models {

namespace bert {
Family family();
}
namespace gpt2 {
Family family();
}
namespace character {
Family family();
}
namespace llama {
Family family();
}
namespace t5 {
Family family();
}

}  // namespace nlptrain::models
