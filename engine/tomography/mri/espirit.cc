#include "engine/tomography/mri/espirit.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "engine/tomography/mri/coils.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/tomography/mri/espirit.cc"
#include <hwy/foreach_target.h>

#include "engine/tomography/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {

// Turns a row of `vectors` into the leading eigenvectors of its pixels' matrices, by power
// iteration, or into 0 where the eigenvalue is below `least`. Entry (a, b) of a matrix is the sum
// over j of taps[(a * coils + b) * count + j] times row j of `waves`.
void LeadingEigenvectors(const std::complex<float>* taps, const Image& waves, float least, int row,
                         Image& vectors) {
  constexpr int kIterations = 8;
  const int coils = vectors.channels() / 2;
  Image matrix({kFloatLanes, coils}, 2 * coils);
  Image product({kFloatLanes, 1}, 2 * coils);
  for (int x = 0; x < vectors.width(); x += kFloatLanes) {
    const std::complex<float>* tap = taps;
    for (int entry = 0; entry < coils * coils; ++entry) {
      Complex sum = SplatComplex(0);
      for (int j = 0; j < waves.rows(); ++j)
        sum = sum + SplatComplex(*tap++) * LoadComplex(waves, j, 0, x);
      StoreComplex(sum, matrix, entry / coils, entry % coils, 0);
    }
    for (int iteration = 1; iteration <= kIterations; ++iteration) {
      Floats square = Splat(1e-30F);
      for (int a = 0; a < coils; ++a) {
        Complex sum = SplatComplex(0);
        for (int b = 0; b < coils; ++b)
          sum = sum + LoadComplex(matrix, a, b, 0) * LoadComplex(vectors, row, b, x);
        square = square + sum.real * sum.real + sum.imaginary * sum.imaginary;
        StoreComplex(sum, product, 0, a, 0);
      }
      const Floats length = hn::Sqrt(square);
      const Floats scale = hn::IfThenElseZero(length > Splat(iteration == kIterations ? least : 0),
                                              Splat(1) / length);
      for (int a = 0; a < coils; ++a)
        StoreComplex(MulAdd(scale, LoadComplex(product, 0, a, 0), SplatComplex(0)), vectors, row, a,
                     x);
    }
  }
}

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::tomography {
namespace {

HWY_EXPORT(LeadingEigenvectors);

using Matrix = Eigen::MatrixXcf;
using std::numbers::pi;

// The side of the centre, the singular values that count as signal and the eigenvalue that does are
// ESPIRiT's usual ones. Its patches of 6 give no better maps than these, at ten times the work.
constexpr int kMostCentre = 24;
constexpr int kLeastCentre = 8;
constexpr float kSignalShare = 0.02F;
constexpr float kLeastEigenvalue = 0.8F;
constexpr int kPatch = 4;
constexpr int kLags = 2 * kPatch - 1;
// More coils are first reduced to so many principal components.
constexpr int kMostCoils = 16;

int Wrapped(int frequency, int size) { return (frequency + size) % size; }

// The greatest fully sampled block around the zero frequency, grown a side at a time.
Extent SampledCentre(const Image& sampled) {
  const auto is_full = [&](Extent block) {
    bool full = block.width <= std::min(kMostCentre, sampled.width()) &&
                block.height <= std::min(kMostCentre, sampled.rows());
    for (int at = 0; full && at < block.pixels(); ++at) {
      full =
          sampled.Row(Wrapped(
              at / block.width - block.height / 2,
              sampled.rows()))[Wrapped(at % block.width - block.width / 2, sampled.width())] != 0;
    }
    return full;
  };
  Extent block{1, 1};
  for (int round = 0; round < kMostCentre; ++round) {
    if (is_full({block.width + 1, block.height})) ++block.width;
    if (is_full({block.width, block.height + 1})) ++block.height;
  }
  return block;
}

// The eigenvectors of samples samples', from the greatest eigenvalue down to this share of it.
Matrix PrincipalComponents(const Matrix& samples, float share, int most) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(samples * samples.adjoint());
  const auto& values = solver.eigenvalues();
  const Eigen::Index count = (values.array() >= share * values.maxCoeff()).count();
  return solver.eigenvectors().rightCols(std::clamp<Eigen::Index>(count, 1, most));
}

// The convolution that projects all patches onto their subspace and averages them. It has a row for
// each pair of coils and lag along x, and a column for each lag along y.
Matrix PatchProjection(const Matrix& centre, Extent block) {
  constexpr int kArea = kPatch * kPatch;
  const Eigen::Index coils = centre.rows();
  const int across = block.width - kPatch + 1;
  Matrix patches(coils * kArea, across * (block.height - kPatch + 1));
  for (int patch = 0; patch < patches.cols(); ++patch) {
    for (int at = 0; at < kArea; ++at) {
      patches.col(patch).segment(at * coils, coils) =
          centre.col((patch / across + at / kPatch) * block.width + patch % across + at % kPatch);
    }
  }
  const Matrix basis =
      PrincipalComponents(patches, kSignalShare * kSignalShare, static_cast<int>(patches.rows()));
  const Matrix projector = basis * basis.adjoint();
  Matrix taps = Matrix::Zero(coils * coils * kLags, kLags);
  for (Eigen::Index i = 0; i < projector.rows(); ++i) {
    for (Eigen::Index j = 0; j < projector.cols(); ++j) {
      const Eigen::Index x = i / coils % kPatch - j / coils % kPatch + kPatch - 1;
      const Eigen::Index y = i / coils / kPatch - j / coils / kPatch + kPatch - 1;
      taps((i % coils * coils + j % coils) * kLags + x, y) += projector(i, j) / float{kArea};
    }
  }
  return taps;
}

Image LowResolution(const Matrix& centre, Extent block, Extent extent) {
  Image coils(extent, 2 * static_cast<int>(centre.rows()));
  const auto hann = [](int at, int size) {
    return std::pow(std::sin(pi * (at + 1) / (size + 1)), 2);
  };
  for (int at = 0; at < centre.cols(); ++at) {
    const int x = at % block.width;
    const int y = at / block.width;
    const auto weight = static_cast<float>(hann(x, block.width) * hann(y, block.height));
    for (int channel = 0; channel < coils.channels(); ++channel) {
      const std::complex<float> value = weight * centre(channel / 2, at);
      coils.Row(Wrapped(y - block.height / 2, extent.height),
                channel)[Wrapped(x - block.width / 2, extent.width)] =
          channel % 2 == 0 ? value.real() : value.imag();
    }
  }
  CoilFourier(Space::Of(coils))->ApplyAdjoint(coils, {}, coils);
  return coils;
}

std::complex<float> Wave(int lag, int at, int size) {
  return std::complex<float>(std::polar(1.0, 2 * pi * (lag - kPatch + 1) * at / size));
}

}  // namespace

absl::StatusOr<Image> EstimateSensitivities(const Image& kspace, const Image& sampled) {
  const Extent extent = kspace.extent();
  const Extent block = SampledCentre(sampled);
  GIBBS_REQUIRE(std::min(block.width, block.height) >= kLeastCentre, "image: only ", block.height,
                " x ", block.width,
                " samples at the centre of k-space are complete, but the coils' "
                "sensitivities need ",
                kLeastCentre, " x ", kLeastCentre, "; give them as maps");
  Matrix centre(kspace.channels() / 2, block.pixels());
  for (int at = 0; at < centre.cols(); ++at) {
    const int x = Wrapped(at % block.width - block.width / 2, extent.width);
    const int y = Wrapped(at / block.width - block.height / 2, extent.height);
    for (int coil = 0; coil < centre.rows(); ++coil)
      centre(coil, at) = {kspace.Row(y, 2 * coil)[x], kspace.Row(y, 2 * coil + 1)[x]};
  }
  const Matrix components = PrincipalComponents(centre, 0, kMostCoils);
  centre = components.adjoint() * centre;
  const Matrix taps = PatchProjection(centre, block);
  Image vectors = LowResolution(centre, block, extent);

  Image waves({extent.width, kLags}, 2);
  for (int lag = 0; lag < kLags; ++lag) {
    for (int x = 0; x < extent.width; ++x) {
      waves.Row(lag, 0)[x] = Wave(lag, x, extent.width).real();
      waves.Row(lag, 1)[x] = Wave(lag, x, extent.width).imag();
    }
  }
  Image maps(extent, kspace.channels());
  ParallelFor(extent.height, [&](int row) {
    Eigen::VectorXcf own = Eigen::VectorXcf::Zero(taps.rows());
    for (int lag = 0; lag < kLags; ++lag) own += taps.col(lag) * Wave(lag, row, extent.height);
    HWY_DYNAMIC_DISPATCH(LeadingEigenvectors)(own.data(), waves, kLeastEigenvalue, row, vectors);
    for (int to = 0; to < maps.channels(); ++to) {
      for (int from = 0; from < vectors.channels(); ++from) {
        const std::complex<float> share = components(to / 2, from / 2);
        const float factor = to % 2 == from % 2 ? share.real()
                             : to % 2 == 1      ? share.imag()
                                                : -share.imag();
        BlendRow(vectors.Row(row, from), {factor, 1}, extent.width, maps.Row(row, to));
      }
    }
  });
  return maps;
}

double SensitivityBytes(Space kspace) {
  const double side = std::max(kspace.channels / 2, kMostCentre * kMostCentre);
  return 3 * kspace.Bytes() + 4 * sizeof(std::complex<float>) * side * side;
}

}  // namespace gibbs::tomography
#endif
