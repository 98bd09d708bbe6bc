"""Rows of a table of boxes that are not what they seem."""

import pytest
from support.scenes import codes, save

import hitmiss as hm

BOX = "10,10,50,50"
TRUTH = f"image,label,xmin,ymin,xmax,ymax\na.jpg,dog,{BOX}\n"
FOUND = f"image,label,xmin,ymin,xmax,ymax,score\na.jpg,dog,{BOX},0.1\n"


@pytest.fixture
def evaluate(tmp_path):
    return lambda truth, found: hm.detection(save(tmp_path / "t.csv", truth), save(tmp_path / "p.csv", found))


def test_a_lost_box_is_an_error(evaluate):
    with pytest.raises(hm.InputError, match=r"p\.csv, line 3"):
        evaluate(TRUTH, FOUND + "a.jpg,dog,NaN,NaN,NaN,NaN,0.9\n")
    with pytest.raises(hm.InputError, match=r"t\.csv, line 3"):
        evaluate(TRUTH + "b.jpg,dog,,,,\n", FOUND)


@pytest.mark.parametrize("label", ["", "No finding"])
def test_a_row_may_list_an_empty_image(evaluate, label):
    result = evaluate(TRUTH + f"b.jpg,{label},,,,\n", FOUND + f"b.jpg,dog,{BOX},0.9\nb.jpg,,,,,,\n")
    assert (result.map, list(result.classes), "class-without-boxes" in codes(result)) == (0.5, ["dog"], bool(label))


def test_frames_of_two_videos_are_not_one_image(evaluate):
    with pytest.raises(hm.InputError, match="more than one image"):
        evaluate(f"video,frame,label,x1,y1,x2,y2\nv1,1,dog,{BOX}\nv2,1,cat,{BOX}\n", FOUND)


def test_slices_need_one_value_for_each_image(evaluate):
    result = evaluate(f"image,label,x1,y1,x2,y2,site,occluded\na,dog,{BOX},,0\na,cat,{BOX},north,1\n", FOUND)
    assert list(hm.slices(result, "site")) == ["north"]
    with pytest.raises(hm.InputError, match="differs between the boxes"):
        hm.slices(result, "occluded")
