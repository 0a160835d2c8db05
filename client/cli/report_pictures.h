#pragma once

#include <string>

#include "gibbs/v1/job.pb.h"

namespace gibbs::cli {

// HTML that shows a job's input and its raw main result, with a slider between them and a legend.
// Pictures are embedded at up to 2048 pixels a side; a volume shows its middle slice.
std::string ReportPictures(v1::Job::KindCase job, const v1::Image& input, const v1::Output& result);

}  // namespace gibbs::cli
