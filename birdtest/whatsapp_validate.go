package birdtest

import (
	"cmp"
	"slices"
)

// readWhatsAppContent checks the one kind of content that a message has, and echoes it.
func (m *text) readWhatsAppContent(o object) {
	kinds := 0
	for kind, read := range map[string]func(value){
		"text": m.readWhatsAppText, "template": m.readWhatsAppTemplate, "location": readLocation,
		"image": readMedia("caption"), "video": readMedia("caption"), "audio": readMedia("voice"), "sticker": readMedia(),
		"document": readMedia("caption", "filename"), "interactive": readInteractive, "contact_cards": readContactCards,
	} {
		if content := o.take(kind); content.present() {
			kinds++
			m.view[kind] = content.raw
			read(content)
		}
	}
	if kinds != 1 {
		o.refuse("needs exactly one kind of content")
	}
}

func (m *text) readWhatsAppText(v value) {
	o := v.object()
	defer o.close()
	m.Text = o.take("body").required().text(1, 4096)
	o.take("preview_url").flag()
	m.view["text"] = marshal(fields{"body": marshal(m.Text)})
}

// Any template exists here. Reads show it without its values.
func (m *text) readWhatsAppTemplate(v value) {
	o := v.object()
	defer o.close()
	if o.has("id") == o.has("slug") || o.has("parameters") && o.has("components") {
		o.refuse("needs exactly one of id and slug, and at most one of parameters and components")
	}
	id, slug := o.take("id").id("wat"), o.take("slug").matching(slugPattern)
	m.Template, m.Category = id+slug, "utility"
	o.take("parameters").freeForm(16 << 10)
	o.take("bid_multiplier").number(0.1, 2)
	readComponents(o.take("components"), "header", "body", "button", "carousel")
	m.view["template"] = marshal(fields{
		"slug": marshal(m.Template), "category": marshal(m.Category), "components": marshal([]fields{}),
		"language": marshal(cmp.Or(o.take("language").text(2, 35), "en")),
	})
}

func readComponents(v value, types ...string) {
	v.objects(0, 100, func(component object) {
		component.take("type").required().oneOf(types...)
		component.take("parameters").objects(0, 100, func(parameter object) {
			parameter.take("type").required().oneOf("text", "image", "video", "gif", "document", "location")
			parameter.texts(4096, "name", "text", "url", "filename")
			readLocation(parameter.take("location"))
		})
		component.take("cards").objects(2, 10, func(card object) { readComponents(card.take("components").required(), "header", "body", "button") })
	})
}

func readMedia(extras ...string) func(value) {
	return func(v value) {
		o := v.object()
		defer o.close()
		o.take("url").required().matching(httpsPattern)
		for _, extra := range extras {
			if extra == "voice" {
				o.take(extra).flag()
			} else {
				o.take(extra).text(1, map[string]int{"caption": 1024, "filename": 100}[extra])
			}
		}
	}
}

func readLocation(v value) {
	o := v.object()
	defer o.close()
	o.take("latitude").required().number(-90, 90)
	o.take("longitude").required().number(-180, 180)
	o.texts(1000, "name", "address")
}

// interactive collects what is limited across the parts of one message.
type interactive struct{ labels []string }

func readInteractive(v value) {
	o := v.object()
	defer o.close()
	var seen interactive
	kind, longest := o.take("type").required().oneOf("button", "list", "cta_url", "carousel", "location_request_message", "request_contact_info"), 1024
	switch kind {
	case "button":
		seen.readButtons(o.take("buttons").required())
	case "list":
		longest = 4096
		seen.readList(o.take("list").required().object())
	case "cta_url":
		readLink(o.take("cta_url").required())
	case "carousel":
		var buttons []string
		o.take("cards").required().objects(2, 10, func(card object) {
			readHeader(card.take("header").required(), "image", "video")
			card.texts(160, "body_text")
			own := new(interactive).readButtons(card.take("buttons").required())
			if buttons != nil && !slices.Equal(buttons, own) {
				card.refuse("must have the same kinds of button as the other cards")
			}
			buttons = own
		})
	}
	if kind == "button" || kind == "list" || kind == "cta_url" {
		readHeader(o.take("header"), "text", "image", "video", "document")
		o.texts(60, "footer_text")
	}
	o.take("body_text").required().text(1, longest)
}

func readHeader(v value, types ...string) {
	o := v.object()
	defer o.close()
	if o.take("type").required().oneOf(types...) == "text" {
		o.take("text").required().text(1, 60)
	} else {
		o.take("url").required().matching(httpsPattern)
	}
}

func readLink(v value) {
	o := v.object()
	defer o.close()
	o.take("text").required().text(1, 20)
	o.take("url").required().text(1, 2000)
}

// readButtons returns their kinds.
func (i *interactive) readButtons(v value) (kinds []string) {
	v.objects(1, 3, func(button object) {
		kind := button.take("type").required().oneOf("quick_reply", "cta_url")
		if kinds = append(kinds, kind); kind == "cta_url" {
			readLink(button.take("cta_url").required())
			return
		}
		choice := button.take("quick_reply").required().object()
		i.readChoice(choice, 256, 20)
		choice.close()
	})
	return kinds
}

func (i *interactive) readList(o object) {
	defer o.close()
	o.take("button_text").required().text(1, 20)
	o.take("sections").required().objects(1, 10, func(section object) {
		section.take("title").required().text(1, 24)
		section.take("rows").required().objects(1, 10, func(row object) {
			i.readChoice(row, 200, 24)
			row.texts(72, "description")
		})
	})
	if len(i.labels) > 10 {
		o.refuse("must have at most 10 rows in all")
	}
}

func (i *interactive) readChoice(o object, longestSlug, longestLabel int) {
	o.take("slug").required().text(1, longestSlug)
	label := o.take("text").required().text(1, longestLabel)
	if slices.Contains(i.labels, label) {
		o.refuse("repeats a label")
	}
	i.labels = append(i.labels, label)
}

func readContactCards(v value) {
	v.objects(1, 5, func(card object) {
		name := card.take("name").required().object()
		if name.take("formatted_name").required().text(1, 256); len(name.members) == 0 {
			name.refuse("needs one more part besides formatted_name")
		}
		name.texts(256, "first_name", "middle_name", "last_name")
		name.texts(64, "prefix", "suffix")
		name.close()
		org := card.take("org").object()
		org.texts(128, "company", "department", "title")
		org.close()
		card.texts(10, "birthday")
		for list, member := range map[string]string{"phone_numbers": "phone_number", "emails": "email", "urls": "url"} {
			card.take(list).objects(0, 10, func(item object) {
				item.take(member).required().text(1, 2048)
				item.texts(64, "type")
			})
		}
		card.take("addresses").objects(0, 10, func(address object) {
			address.texts(128, "street", "city", "state", "zip", "country", "country_code", "type")
		})
	})
}
