from pathlib import Path

import cv2
import numpy as np
import pytest

from passline import Line, LostFrame, SetupError, Station, load_recipe, testing
from passline_hardware.cameras.files import File, Folder
from passline_hardware.cameras.recordings import cameras_replaying
from passline_hardware.cameras.video import Video
from support import picture, recipe_text, write


def names(camera, most=50):
    seen = []
    with camera.open():
        while len(seen) < most:
            try:
                if (frame := camera.grab()) is None:
                    break
                seen.append(frame.part)
            except LostFrame as lost:
                seen.append(str(lost))
    return seen


def clip(frames=30):
    writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for number in range(frames):
        writer.write(cv2.merge([picture((number, 9, 20)), picture(ground=0), picture(ground=50)]))
    writer.release()
    return Path("clip.avi")


def test_a_folder_is_in_natural_order_without_strays():
    for name in ("10.png", "2.PNG", "b.jpeg", "A.JPG", "inner/1.png"):
        write(f"parts/{name}", picture())
    for stray in ("Thumbs.db", ".DS_Store", "._2.png", "notes.txt", "desktop.ini"):
        write(f"parts/{stray}", "stray")
    assert names(Folder(path="parts")) == ["2.PNG", "10.png", "A.JPG", "b.jpeg"]
    assert names(Folder(path="parts", loop=True), 6)[3:] == ["b.jpeg", "2.PNG", "10.png"]


def test_a_picture_in_an_unknown_format_is_not_skipped():
    write("parts/1.heic", "?")
    assert names(Folder(path="parts"))[0].startswith("cannot read 1.heic")


def test_an_empty_folder_is_refused():
    with pytest.raises(SetupError, match="no pictures"):
        names(Folder(path="."))


def test_views_are_paired_by_name():
    for name in ("a_top_left.png", "a_LEFT.jpg", "b_left.png", "c.png"):
        write(name, picture())
    cameras = cameras_replaying(Path(), ["left", "top_left"])
    assert names(cameras["left"]) == ["a_LEFT.jpg", "b_left.png", "there is no file c_left.*"]
    assert names(cameras["top_left"])[:2] == ["a_top_left.png", "there is no file b_top_left.*"]


def test_a_video_gives_each_frame_and_can_loop():
    assert names(Video(path=clip(2))) == ["clip.avi#1", "clip.avi#2"]
    assert names(Video(path=clip(2), loop=True), 3)[-1] == "clip.avi#1"


def test_two_videos_are_paired_by_frame_number():
    cameras = {view: Video(path=clip(2).rename(f"{view}.avi")) for view in ("side", "front")}
    recipe = load_recipe(write("recipe.yaml", recipe_text("{each: [side, front], do: [capture]}")))
    with Line(recipe, Station(cameras)) as line:
        assert [(part.part, part.verdict) for part in line.run()] == [("#1", "MEASURED"), ("#2", "MEASURED")]


def test_a_truncated_video_ends_in_an_error():
    whole = clip().read_bytes()
    assert "truncated" in names(Video(path=write("cut.avi", whole[: len(whole) * 2 // 3])))[-1]


def test_frames_are_rgb():
    assert testing.check_camera(Video(path=clip())).pixels[-1, -1] == pytest.approx([50, 0, 200], abs=6)
    blue = write("blue.png", cv2.merge([picture(), picture(ground=0), picture(ground=50)]))
    assert testing.check_camera(File(path=blue)).pixels[0, 0].tolist() == [50, 0, 200]


def test_a_recording_that_is_opened_again_still_knows_its_depth():
    lit = picture((9, 9, 30)).astype(np.uint16) * 100
    for number, pixels in enumerate([lit, lit // 8, lit // 8]):
        write(f"parts/{number}.png", pixels)
    with (camera := Folder(path="parts")).open():
        camera.skip(2)
        assert camera.grab().bits == 16
