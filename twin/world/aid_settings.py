"""The anchors' cameras and BLE link, and the phone's step counter, as a scenario gives them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from twin.io.documents import Model

Interval = Annotated[float, Field(ge=0.5, le=3600)]


class Cameras(Model):
    """Each anchor has a PTZ camera that gives colour and depth, and a fixed colour camera."""

    width_px: int = Field(168, ge=56, le=1344)  # the height is three quarters of it
    refresh_s: tuple[Interval, Interval] = (3.0, 7.0)  # from one scene model to the next: least and most
    exposure: float = Field(1.0, gt=0, le=100)  # 1 is right
    blur_px: float = Field(0.5, ge=0, le=20)
    noise: float = Field(0.015, ge=0, le=1)  # of a white pixel
    depth_noise: float = Field(0.004, ge=0, le=0.05)  # as a share of the depth
    pointing_error_deg: float = Field(0.5, ge=0, le=20)  # of each mount, in pan and in tilt
    reach_m: float = Field(0.25, ge=0, le=1)  # from the middle of the carrier's body forwards to the phone

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.refresh_s[0] > self.refresh_s[1]:
            raise ValueError("refresh_s is [least, most]")
        return self


class Ble(Model):
    """The loop from the phone's prediction to an anchor and back."""

    interval_s: float = Field(0.25, ge=0.02, le=60)  # between an anchor's broadcasts
    delay_s: float = Field(0.15, ge=0, le=60)  # the mean, there and back
    loss: float = Field(0.1, ge=0, le=1)


class Steps(Model):
    """Errors of dead reckoning."""

    scale_error: float = Field(0.05, ge=0, le=0.5)  # of a walker's stride, as a share
    length_error: float = Field(0.08, ge=0, le=0.5)  # of each step, as a share
    heading_bias_deg: float = Field(6.0, ge=0, le=180)  # wanders, with `heading_memory_s`
    heading_memory_s: float = Field(30.0, gt=0)
    heading_error_deg: float = Field(4.0, ge=0, le=180)  # of each step
