#include "server/rpc/call.h"

#include <grpc/grpc_security_constants.h>

#include <memory>
#include <string>
#include <vector>

#include "proto/transport.h"

namespace gibbs::server {

absl::StatusOr<std::string> Call::Identify() {
  const auto text = [](const grpc::string_ref& value) {
    return absl::string_view(value.data(), value.size());
  };
  const auto& headers = context_->client_metadata();
  const auto authorization = headers.find("authorization");
  const std::shared_ptr<const grpc::AuthContext> identity = context_->auth_context();
  const auto names = identity ? identity->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME)
                              : std::vector<grpc::string_ref>();
  return host_.access()->Identify(authorization == headers.end() ? "" : text(authorization->second),
                                  names.empty() ? "" : text(names[0]), context_->peer());
}

grpc::Status Call::Answer(const absl::Status& status) {
  constexpr size_t kMaxMessage = 2000;  // Clients lose a status past 8 kB, escapes included.
  if (status.ok()) return grpc::Status::OK;
  context_->AddTrailingMetadata(api::kVersionKey, GIBBS_VERSION);
  if (const auto hint = status.GetPayload(kRetryPayload))
    context_->AddTrailingMetadata(api::kRetryHintKey, std::string(*hint));
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessage))};
}

}  // namespace gibbs::server
