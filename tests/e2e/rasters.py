"""GeoTIFFs as GDAL writes and reads them."""
import numpy as np
from osgeo import gdal, gdal_array, osr

gdal.UseExceptions()
gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", "YES")
gdal.SetConfigOption("GDAL_PAM_ENABLED", "NO")


def save(name, values, no_data=None, mask=None, east=5e5, epsg=32633, options=(), edit=None):
    bands = np.atleast_3d(values)
    raster = gdal.GetDriverByName("GTiff").Create(
        name, bands.shape[1], bands.shape[0], bands.shape[2],
        gdal_array.NumericTypeCodeToGDALTypeCode(bands.dtype), list(options))
    raster.SetGeoTransform((east, 30, 0, 4e6, 0, -30))
    system = osr.SpatialReference()
    system.ImportFromEPSG(epsg)
    raster.SetSpatialRef(system)
    if no_data is not None:
        raster.GetRasterBand(1).SetNoDataValue(no_data)
    if edit:
        edit(raster)
    for index in range(bands.shape[2]):
        raster.GetRasterBand(index + 1).WriteArray(bands[..., index])
    if mask is not None:
        raster.CreateMaskBand(gdal.GMF_PER_DATASET)
        raster.GetRasterBand(1).GetMaskBand().WriteArray(255 * mask.astype("u1"))


def load(name):
    """The values, and where they are valid, both as rows x columns x bands."""
    raster = gdal.Open(name)
    bands = [raster.GetRasterBand(index + 1) for index in range(raster.RasterCount)]
    return (np.dstack([band.ReadAsArray() for band in bands]),
            np.dstack([band.GetMaskBand().ReadAsArray() > 0 for band in bands]))
