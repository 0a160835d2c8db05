// denoise ADDRESS: smooths one noisy step with the engine in this process, and then on a server.
#include "engine/problems/denoise.h"

#include <iostream>
#include <random>

#include "client/client.h"

int main(int argc, char** argv) {
  constexpr int kSide = 64;
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, 10);
  gibbs::Image noisy({kSide, kSide}, 1);
  gibbs::v1::Job job;
  gibbs::v1::Image& upload = *job.mutable_denoise()->mutable_image();
  upload.mutable_layout()->set_type(gibbs::v1::SAMPLE_TYPE_FLOAT32);
  for (int axis = 0; axis < 2; ++axis) upload.mutable_layout()->add_shape(kSide);
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x)
      noisy.Row(y)[x] = (x < kSide / 2 ? 50.0F : 150.0F) + noise(random);
    upload.mutable_data()->append(reinterpret_cast<const char*>(noisy.Row(y)),
                                  kSide * sizeof(float));
  }

  gibbs::RunControl control;
  const auto here = gibbs::Denoise(noisy, {}, {}, control);
  const auto there = gibbs::Client::Connect(argc > 1 ? argv[1] : "127.0.0.1:50051").Run(job);
  if (!here.ok() || !there.ok()) {
    std::cerr << (here.ok() ? there.status() : here.status()) << "\n";
    return 1;
  }
  std::cout << "sigma " << *here->sigma << "\nsigma " << there->summary().restoration().sigma()
            << "\n";
}
