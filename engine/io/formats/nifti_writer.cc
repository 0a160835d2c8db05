#include <cstring>

#include "engine/io/formats/deflate.h"
#include "engine/io/formats/nifti.h"
#include "engine/io/formats/nifti_header.h"

namespace gibbs::io {
namespace {

// The same field of view, with voxels that are `scale` times smaller along x and y.
void Refine(int scale, nifti_image& image) {
  const double shift = (1.0 / scale - 1) / 2;  // Of the first centre, in old voxels.
  for (nifti_dmat44* matrix : {&image.qto_xyz, &image.sto_xyz}) {
    for (double* row : {matrix->m[0], matrix->m[1], matrix->m[2]}) {
      row[3] += shift * (row[0] + row[1]);
      for (const int axis : {0, 1}) row[axis] /= scale;
    }
  }
  image.qoffset_x = image.qto_xyz.m[0][3];
  image.qoffset_y = image.qto_xyz.m[1][3];
  image.qoffset_z = image.qto_xyz.m[2][3];
  image.pixdim[1] = image.dx /= scale;
  image.pixdim[2] = image.dy /= scale;
}

template <class Header>
std::string HeaderBytes(nifti_image& image, int type, int (*convert)(const nifti_image*, Header*)) {
  Header header{};
  image.nifti_type = type;
  image.iname_offset = sizeof(header) + 4;  // Four zeros say that no extension follows.
  convert(&image, &header);
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + std::string(4, 0);
}

// For a result that does not come from a NIfTI file.
NiftiImage NewHeader(const Geometry& geometry) {
  NiftiImage image(nifti_simple_init_nim(), nifti_image_free);
  const VoxelSize& voxel = geometry.voxel;
  if (voxel.x > 0) {
    const double gain = voxel.unit_metres > 0 ? voxel.unit_metres / 1e-3 : 1;
    image->pixdim[1] = image->dx = gain * voxel.x;
    image->pixdim[2] = image->dy = gain * voxel.x * voxel.InColumns().y;
    image->pixdim[3] = image->dz = gain * voxel.x * voxel.InColumns().z;
    if (voxel.unit_metres > 0) image->xyz_units = NIFTI_UNITS_MM;
  }
  image->pixdim[4] = image->dt = geometry.frame_seconds > 0 ? geometry.frame_seconds : 1;
  return image;
}

// Gives the header these axes, and returns how many samples a voxel then has. A picture with as
// many as its input had keeps the input's higher axes and datatype.
int SetAxes(const Raster& raster, bool from_nifti, nifti_image& image) {
  const Axes axes(raster.info);
  const int datatype = kNiftiTypes.at(static_cast<int>(raster.info.type) - 1);
  const CompoundType before = PartsOf(image.datatype);
  std::array<int64_t, 8> sizes = {image.ndim, axes.extent.width, axes.extent.height,
                                  axes.extent.depth};
  int64_t higher = 1;
  for (int axis = 4; axis <= 7; ++axis) higher *= sizes[axis] = AxisSize(image, axis);
  const bool alike = from_nifti && raster.role == Raster::Role::kPicture &&
                     higher * before.parts == int64_t{axes.time_points} * axes.channels &&
                     (before.parts == 1 || before.part_type == datatype) &&
                     (!axes.Has('T') || sizes[4] == axes.time_points);
  if (alike) {
    if (axes.extent.depth > 1) sizes[0] = std::max<int64_t>(3, sizes[0]);
    sizes[0] = std::max<int64_t>(2, sizes[0]);
  } else {
    std::fill(sizes.begin() + 4, sizes.end(), 1);
    sizes[4] = axes.time_points;
    sizes[axes.Has('T') ? 5 : 4] = axes.channels;
    sizes[0] = sizes[5] > 1                                      ? 5
               : sizes[4] > 1                                    ? 4
               : from_nifti && image.ndim == 2 && !axes.Has('Z') ? 2
                                                                 : 3;
    image.intent_code =
        raster.role == Raster::Role::kLabels ? NIFTI_INTENT_LABEL : NIFTI_INTENT_NONE;
    image.intent_p1 = image.intent_p2 = image.intent_p3 = 0;
    image.intent_name[0] = 0;
  }
  if (axes.Has('T') && UnitSeconds(image) == 0) image.time_units = NIFTI_UNITS_SEC;
  if (!axes.Has('T') && sizes[4] > 1 && UnitSeconds(image) > 0)
    image.time_units = NIFTI_UNITS_UNKNOWN;
  std::ranges::copy(sizes, image.dim);
  nifti_update_dims_from_array(&image);
  image.ndim = image.dim[0] = sizes[0];  // That drops last axes of size 1.
  image.datatype = alike && before.parts > 1 ? before.datatype : datatype;
  nifti_datatype_sizes(image.datatype, &image.nbyper, &image.swapsize);
  return PartsOf(image.datatype).parts;
}

}  // namespace

std::string WriteNifti(Raster raster) {
  const Geometry& geometry = raster.metadata.geometry;
  NiftiImage image = KeptHeader(geometry);
  const bool from_nifti = image != nullptr;
  from_nifti ? Refine(geometry.nifti_refinement, *image) : void(image = NewHeader(geometry));
  const int parts = SetAxes(raster, from_nifti, *image);
  image->scl_slope = image->scl_inter = image->cal_min = image->cal_max = 0;

  // Channels are stored one after another, but for the parts, K, of a colour or a complex number.
  const Axes axes(raster.info);
  if (axes.channels > parts) {
    ArrayInfo info{.type = raster.info.type,
                   .shape = {int64_t{axes.time_points} * axes.extent.rows(), axes.extent.width,
                             axes.channels / parts, parts},
                   .axes = "YXCK"};
    if (parts == 1)
      info = {
          .type = info.type, .shape = {info.shape.begin(), info.shape.end() - 1}, .axes = "YXC"};
    Rearrange(parts == 1 ? "CYX" : "CYXK", info, raster.samples);
  }
  raster.samples.insert(0,
                        *std::max_element(image->dim, image->dim + 8) <= INT16_MAX
                            ? HeaderBytes(*image, NIFTI_FTYPE_NIFTI1_1, nifti_convert_nim2n1hdr)
                            : HeaderBytes(*image, NIFTI_FTYPE_NIFTI2_1, nifti_convert_nim2n2hdr));
  return std::move(raster.samples);
}

std::string WriteGzippedNifti(Raster raster) {
  std::string plain = WriteNifti(std::move(raster));
  const std::vector<std::string> pieces = Deflate(
      plain.size(), Wrapper::kGzip,
      [&](size_t start, size_t count, uint8_t* to) { std::memcpy(to, &plain[start], count); });
  plain.clear();  // Its room serves the result.
  for (const std::string& piece : pieces) plain += piece;
  return plain;
}

}  // namespace gibbs::io
