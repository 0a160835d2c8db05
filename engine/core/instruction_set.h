#pragma once

#include <hwy/targets.h>

namespace gibbs {

// The vector instruction set that the kernels run on, such as "AVX2". "AVX3" is AVX-512.
inline const char* InstructionSet() {
  return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
}

}  // namespace gibbs
