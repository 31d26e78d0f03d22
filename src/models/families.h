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
namespace modernbert {
Family family();
}
namespace t5 {
Family family();
Family multilingual_family();
}  // namespace t5
namespace bart {
Family family();
}
namespace marian {
Family family();
}

}  // namespace nlptrain::models
