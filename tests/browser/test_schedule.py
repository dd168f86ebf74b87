"""The timeline by keyboard, and choosing a time zone."""

from playwright.sync_api import expect


def test_timeline_is_navigated_by_keyboard(open_page, server_url):
    page = open_page(f"{server_url}p/example-operations/schedule?date=2027-01-08")
    heading = page.get_by_role("heading", level=1)
    for key, expected_title in [
        ("]", "Saturday 9 January 2027"),
        ("Enter", "Sunday 10 January 2027"),
        ("w", "4 Jan – 10 Jan 2027"),
    ]:
        page.keyboard.press(key)
        expect(heading).to_have_text(expected_title)
        page.wait_for_load_state()
    page.get_by_role("link", name="Mon 08:00, 9 starts").press("Enter")
    expect(page.get_by_text("can be running at 08:00")).to_contain_text("10 of 16 workflows")
    page.get_by_role("link", name="warm-cache").press("Enter")
    expect(page.locator("#panel")).to_contain_text("warm-cache")


def test_browser_zone_is_applied_and_kept_across_pages(open_page, server_url):
    page = open_page(f"{server_url}p/example-operations/", timezone_id="Asia/Tokyo")
    page.get_by_text("Change", exact=True).click()
    page.get_by_role("button", name="Show in my zone").click()
    expect(page.locator(".time-zones b")).to_have_text(["Asia/Tokyo", "Europe/Berlin"])
    page.get_by_role("navigation", name="Pages").get_by_role("link", name="Schedule").click()
    expect(page.locator(".schedule-page .time-zones b")).to_have_text(["Asia/Tokyo", "Europe/Berlin"])
