#pragma once

#include <span>

namespace gibbs::api {

// A serialised FileDescriptorSet of the API, with its comments. The build generates the definition.
extern const std::span<const unsigned char> kCommentedDescriptors;

}  // namespace gibbs::api
