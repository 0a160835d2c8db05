#pragma once

#include <string>

#include "gibbs/v1/job.pb.h"

namespace gibbs::cli {

// HTML that shows a job's input and its raw main result, with a slider between them and a legend.
// Pictures are embedded at up to 2048 pixels a side; a volume shows its middle slice, and a
// series its first time point. A large result has a second slider, for its centre at full size.
std::string ReportPictures(const v1::Job& job, const v1::Image& input, const v1::Output& result);

}  // namespace gibbs::cli
